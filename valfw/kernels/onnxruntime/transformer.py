"""Attention, rotary embedding, gated activations and the loss of a language model."""
