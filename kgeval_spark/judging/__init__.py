"""Model judges: a model reads a belief and its evidence, and its verdict becomes a signal, never a label.

Start at `claims`, which is the interface. `entailment` is a local model, and `endpoint` a chat server.
"""
