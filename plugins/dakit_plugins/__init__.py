"""Every built-in component. Each subpackage is an ordinary plugin with an entry point of its own."""
