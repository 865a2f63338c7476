"""One small function a rule: the `run` of the module that has the rule's name.

Its parameters are the rule's inputs and params, by name. A file arrives loaded as the record that
its annotation names. What it returns is the rule's output, unless it writes that itself, to `out`.
"""
