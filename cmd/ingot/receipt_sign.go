package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ingot/ingot/qualification/receipt"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen NAME",
		Short: "Write an ed25519 key to NAME.key and its public half to NAME.pub, which is also printed",
		Args:  cobra.ExactArgs(1),
		RunE: work(func(c *cobra.Command, args []string) error {
			key, err := receipt.GenerateKey(args[0]+".key", args[0]+".pub")
			if err != nil {
				return err
			}
			fmt.Fprintf(c.ErrOrStderr(), "wrote %[1]s.pub, and %[1]s.key, which is secret\n", args[0])
			_, err = fmt.Fprintln(c.OutOrStdout(), receipt.KeyText(key))
			return err
		}),
	}
}

func signCommand() *cobra.Command {
	var keyPath string
	command := &cobra.Command{
		Use:   "sign --key KEY FILE...",
		Short: "Add a signature to receipts, in place",
		Args:  cobra.MinimumNArgs(1),
		RunE: work(func(c *cobra.Command, paths []string) error {
			key, err := readFlagFile("--key", keyPath, receipt.ReadPrivateKey)
			if err != nil {
				return err
			}
			if info, err := os.Stat(keyPath); err == nil && runtime.GOOS != "windows" && info.Mode().IsRegular() && info.Mode()&0o077 != 0 {
				fmt.Fprintf(c.ErrOrStderr(), "warning: others can read the key; run chmod 600 %s\n", keyPath)
			}
			for _, path := range paths {
				r, err := readIntact(path)
				if err == nil {
					err = r.Sign(key)
				}
				if err == nil {
					err = r.Save(path)
				}
				if err != nil {
					return err
				}
				fmt.Fprintf(c.ErrOrStderr(), "signed %q\n", path)
			}
			return nil
		}),
	}
	command.Flags().StringVar(&keyPath, "key", "", "the `file` of an ed25519 private key, in PEM")
	command.MarkFlagRequired("key")
	return command
}
