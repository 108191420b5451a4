package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/models"
	"github.com/ingot/ingot/models/server"
)

const keyVariable = "INGOT_API_KEY"

type serveFlags struct {
	model                    loadFlags
	steps                    stepFlags
	address, name, embedding string
	options                  server.Options
}

func serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:     "serve --model M",
		Short:   "Serve a model with OpenAI's HTTP API, and a chat page",
		Example: "  ingot serve --model HuggingFaceTB/SmolLM2-135M-Instruct --embedding-model sentence-transformers/all-MiniLM-L6-v2",
		Args:    cobra.NoArgs,
		RunE:    work(func(c *cobra.Command, _ []string) error { return f.serve(c) }),
	}
	f.model.register(command)
	f.steps.register(command)
	flags, engine, usual := command.Flags(), &f.options.Engine, models.EngineOptions{}.WithDefaults()
	flags.StringVar(&f.address, "addr", "127.0.0.1:8080", "listen on `HOST:PORT`; port 0 is any that is free")
	flags.StringVar(&f.name, "name", "", "what clients call the model (default as in --model)")
	flags.StringVar(&f.embedding, "embedding-model", "", "serve this embedding model too")
	flags.StringVar(&f.options.APIKey, "api-key", "", "demand this bearer token; prefer "+keyVariable+", since other users can see a flag")
	flags.StringArrayVar(&f.options.Hosts, "allow-host", nil, "answer to this `name` as well as localhost, as behind a reverse proxy; may be repeated")
	flags.IntVar(&engine.Slots, "slots", usual.Slots, "requests that run at once")
	flags.IntVar(&engine.Queue, "queue", usual.Queue, "requests that may wait for a slot; more get 429")
	flags.IntVar(&engine.ContextLength, "context", 0, "the most tokens in a prompt and its reply (default the model's, up to 4096)")
	flags.IntVar(&engine.PrefillChunk, "prefill-chunk", usual.PrefillChunk, "the most prompt tokens read between two tokens of the running replies")
	flags.DurationVar(&f.options.DrainTimeout, "drain", 30*time.Second, "how long requests may go on after an interrupt")
	return command
}

func (f *serveFlags) resolve(c *cobra.Command) (server.Options, error) {
	o := f.options
	_, _, addressErr := net.SplitHostPort(f.address)
	variable, set := os.LookupEnv(keyVariable)
	o.APIKey = cmp.Or(o.APIKey, variable)
	switch {
	case addressErr != nil:
		return o, wrongCallf("--addr is %q; it must be HOST:PORT, such as 127.0.0.1:8080", f.address)
	case o.Engine.Slots < 1 || o.Engine.PrefillChunk < 1 || o.DrainTimeout <= 0:
		return o, wrongCallf("--slots, --prefill-chunk and --drain must be above 0")
	case o.Engine.Queue < 0 || o.Engine.ContextLength < 0:
		return o, wrongCallf("--queue and --context must not be negative")
	case o.APIKey == "" && (set || c.Flags().Changed("api-key")):
		return o, wrongCallf("the API key is empty, which would let anyone in; give one, or leave out --api-key and unset %s", keyVariable)
	case f.embedding == cmp.Or(f.name, f.model.name):
		return o, wrongCallf("both models would be called %q; leave out --embedding-model, or give the other a --name", f.embedding)
	}
	o.Engine.Queue, o.Engine.Eager, o.Engine.Scope = cmp.Or(o.Engine.Queue, -1), f.steps.eager, f.steps.scope()
	o.Logger = slog.New(slog.NewTextHandler(c.ErrOrStderr(), nil))
	return o, nil
}

func (f *serveFlags) serve(c *cobra.Command) error {
	options, err := f.resolve(c)
	if err != nil {
		return err
	}
	// A port that is taken should not cost a download.
	listener, err := net.Listen("tcp", f.address)
	if err != nil {
		return fmt.Errorf("%w; choose another --addr", err)
	}
	defer listener.Close()

	m, err := f.model.load(c)
	if err != nil {
		return err
	}
	defer m.Release()
	byName := map[string]*models.Model{cmp.Or(f.name, f.model.name): m}
	stderr := c.ErrOrStderr()
	if f.embedding != "" {
		encoder, err := models.Load(c.Context(), f.embedding, models.LoadOptions{Device: m.Device(), Hub: new(modelFlags).hubOptions(stderr)})
		if err != nil {
			return err
		}
		defer encoder.Release()
		if byName[f.embedding] = encoder; !encoder.CanEmbed() {
			return fmt.Errorf("--embedding-model: %s is not an embedding model", f.embedding)
		}
	}
	s, err := server.New(byName, options)
	if err != nil {
		return err
	}
	if options.APIKey == "" && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		fmt.Fprintf(stderr, "ingot: other machines can reach this server and it has no API key; set %s\n", keyVariable)
	}
	fmt.Fprintf(stderr, "serving %s on %v at http://%v\n", m.Name(), m.Device(), listener.Addr())
	defer context.AfterFunc(c.Context(), func() { fmt.Fprintln(stderr, "finishing the requests in hand; interrupt again to end them") })()
	return s.Serve(c.Context(), listener)
}
