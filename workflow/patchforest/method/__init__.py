"""The method: the forest, the topics, the read-out, and the model that they make."""
