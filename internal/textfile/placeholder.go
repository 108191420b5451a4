package textfile

import "bytes"

// Placeholder recognises, by its start, what a download often leaves in place
// of a file, and says how to get the real one. For anything else, what is empty.
func Placeholder(start []byte) (what, next string) {
	start = bytes.TrimLeft(start, "\ufeff \t\r\n")
	switch start = bytes.ToLower(start[:min(len(start), 32)]); {
	case begins(start, "version https://git-lfs"):
		return "a Git LFS pointer", "fetch the real file with `git lfs pull`"
	case begins(start, "<!doctype", "<html"):
		return "an HTML web page", "download it from the address of the raw file"
	}
	return "", ""
}

// NotWeights is [Placeholder] for a binary file that its own reader has refused.
// It also knows a server's error replies, and what [Pickled] does.
func NotWeights(start []byte) (what, next string) {
	if what = Pickled(start); what != "" {
		return what, "get the model's safetensors files, or convert it with torch.load and safetensors.torch.save_file"
	}
	if begins(start, "<?xml", `{"error"`, "Entry not found", "Repository not found", "Invalid username or password", "Access to model ", "404: Not Found") {
		return "a server's error message", "open it to read why, and download the file again"
	}
	return Placeholder(start)
}

// Pickled names a file that starts as those of torch.save and pickle.dump do. For any other it returns "".
func Pickled(start []byte) (what string) {
	switch {
	case begins(start, "PK\x03\x04"):
		return "a zip archive, such as the pickled PyTorch checkpoint that torch.save writes"
	case begins(start, "\x80\x02\x8a", "\x80\x02}", "\x80\x02c", "\x80\x03}", "\x80\x03c", "\x80\x04\x95", "\x80\x05\x95"): // A protocol, and a first opcode.
		return "a Python pickle, such as an old PyTorch checkpoint"
	}
	return ""
}

func begins(data []byte, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if bytes.HasPrefix(data, []byte(prefix)) {
			return true
		}
	}
	return false
}
