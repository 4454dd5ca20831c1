"""What a plugin can import of Megatron's side."""
