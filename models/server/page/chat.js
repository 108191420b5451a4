// Whatever a model or the server says is put on the page as text, never as markup.

const ids = ["model", "temperature", "key", "clear", "log", "status", "form", "prompt", "send", "stop"];
const ui = Object.fromEntries(ids.map((id) => [id, document.getElementById(id)]));

let messages = [];
let running = null; // The AbortController of the reply that is arriving.

function report(text, isError = false) {
	ui.status.textContent = text;
	ui.status.classList.toggle("error", isError);
}

async function call(path, init = {}) {
	const headers = { "Content-Type": "application/json" };
	if (ui.key.value) headers.Authorization = `Bearer ${ui.key.value}`;
	const response = await fetch(path, { ...init, headers });
	if (response.status === 401) ui.key.hidden = false;
	if (!response.ok) throw new Error((await response.json()).error.message);
	return response;
}

async function loadModels() {
	const { data } = await (await call("v1/models")).json();
	const usable = data.filter((model) => model.task !== "embedding");
	if (usable.length === 0) throw new Error("This server has only embedding models.");
	ui.model.replaceChildren(...usable.map((model) => Object.assign(new Option(model.id, model.id), { task: model.task })));
	report("");
}

async function* events(response) {
	const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
	for (let pending = ""; ; ) {
		const { value, done } = await reader.read();
		if (done) throw new Error("The connection was lost.");
		const parts = (pending + value).split("\n\n");
		pending = parts.pop();
		for (const part of parts) {
			if (part === "data: [DONE]") return;
			const event = JSON.parse(part.slice("data: ".length));
			if (event.error) throw new Error(event.error.message);
			yield event;
		}
	}
}

function addTurn(role, text) {
	const turn = Object.assign(document.createElement("p"), { className: role, textContent: text });
	ui.log.append(turn);
	turn.scrollIntoView();
	return turn;
}

// stream writes the reply into an element. A model without a chat template continues the text instead.
async function stream(question, into, signal) {
	if (ui.model.length === 0) await loadModels();
	const chatting = ui.model.selectedOptions[0].task === "chat";
	const body = JSON.stringify({
		model: ui.model.value,
		temperature: ui.temperature.valueAsNumber,
		stream: true,
		stream_options: { include_usage: true },
		...(chatting ? { messages: [...messages, question] } : { prompt: question.content, max_tokens: 128 }),
	});
	const response = await call(chatting ? "v1/chat/completions" : "v1/completions", { method: "POST", body, signal });
	for await (const { choices, usage } of events(response)) {
		const following = ui.log.scrollHeight - ui.log.scrollTop - ui.log.clientHeight < 40;
		into.textContent += choices[0]?.delta?.content ?? choices[0]?.text ?? "";
		if (following) ui.log.scrollTop = ui.log.scrollHeight;
		if (usage) report(`${usage.completion_tokens} tokens, after a prompt of ${usage.prompt_tokens} with ${usage.prompt_tokens_details.cached_tokens} cached`);
	}
}

function setRunning(controller) {
	running = controller;
	ui.send.hidden = ui.clear.disabled = controller !== null;
	ui.stop.hidden = controller === null;
}

async function send() {
	const question = { role: "user", content: ui.prompt.value };
	if (running || question.content.trim() === "") return;
	const asked = addTurn("user", question.content);
	const answer = addTurn("assistant", "");
	ui.prompt.value = "";
	report("");
	setRunning(new AbortController());
	try {
		await stream(question, answer, running.signal);
		messages.push(question, { role: "assistant", content: answer.textContent });
	} catch (error) {
		if (!running.signal.aborted) report(error.message, true);
		if (answer.textContent !== "") {
			messages.push(question, { role: "assistant", content: answer.textContent });
		} else {
			asked.remove();
			answer.remove();
			ui.prompt.value ||= question.content;
		}
	} finally {
		setRunning(null);
		ui.prompt.focus();
	}
}

const refresh = () => loadModels().catch((error) => report(error.message, true));

ui.form.addEventListener("submit", (event) => {
	event.preventDefault();
	send();
});
ui.prompt.addEventListener("keydown", (event) => {
	if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
		event.preventDefault();
		send();
	}
});
ui.stop.addEventListener("click", () => running?.abort());
ui.key.addEventListener("change", refresh);
ui.clear.addEventListener("click", () => {
	messages = [];
	ui.log.replaceChildren();
	report("");
});
refresh();
