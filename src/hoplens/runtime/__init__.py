"""What the fast code stands on: compiling, threads, vector instructions and buffers."""
