package chat_test

import (
	"fmt"
	"log"
	"testing/fstest"

	"github.com/ingot/ingot/models/chat"
)

func Example() {
	folder := fstest.MapFS{ // or os.DirFS of a model's folder
		"tokenizer_config.json": {Data: []byte(`{"eos_token": "</s>"}`)},
		"chat_template.jinja": {Data: []byte(`{% for m in messages %}
[{{ m.role }}] {{ m.content | trim }}{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}[assistant]{% endif %}`)},
	}
	template, err := chat.Load(folder)
	if err != nil {
		log.Fatal(err)
	}
	prompt, err := template.Render([]chat.Message{{Role: "user", Content: " What is {{ 6 * 7 }}? "}}, chat.Options{AddGenerationPrompt: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prompt)
	// Output:
	// [user] What is {{ 6 * 7 }}?</s>
	// [assistant]
}
