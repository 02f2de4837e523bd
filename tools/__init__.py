"""What ./dev runs. Standard library only, so that it works on a fresh machine."""
