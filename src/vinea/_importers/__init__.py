"""Sources of programs: each turns a framework's model into calls of Vinea's ops."""
