"""The products of a model's linear layers, from its Hugging Face config.json."""
