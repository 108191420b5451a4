// first_token MODEL PROMPT THREADS prints the likeliest token after a prompt. It has no
// warm-up and a small context, and otherwise llama.cpp's defaults, which repack some formats as they load.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "llama.h"

enum { most_tokens = 256 };

static void silence(enum ggml_log_level level, const char *text, void *data) { (void)level, (void)text, (void)data; }

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    llama_log_set(silence, NULL);
    llama_backend_init();
    struct llama_model *model = llama_model_load_from_file(argv[1], llama_model_default_params());
    if (!model) return 1;
    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = most_tokens;
    settings.n_threads = settings.n_threads_batch = atoi(argv[3]);
    struct llama_context *context = llama_init_from_model(model, settings);
    const struct llama_vocab *vocabulary = llama_model_get_vocab(model);
    llama_token prompt[most_tokens];
    int length = llama_tokenize(vocabulary, argv[2], (int)strlen(argv[2]), prompt, most_tokens, true, true);
    if (!context || length < 1 || llama_decode(context, llama_batch_get_one(prompt, length))) return 1;
    llama_token token = llama_sampler_sample(llama_sampler_init_greedy(), context, -1);
    char text[256];
    length = llama_token_to_piece(vocabulary, token, text, sizeof text, 0, true);
    return length < 0 || printf("%.*s", length, text) < 0 || fflush(stdout);
}
