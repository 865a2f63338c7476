"""DINOv2 on onnxruntime: `weights` finds it, `graph` builds it, and `session` runs it."""
