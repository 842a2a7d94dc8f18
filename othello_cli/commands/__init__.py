"""One module a subcommand. Each imports its heavy dependencies when it runs."""
