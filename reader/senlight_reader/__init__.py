"""Vibrato: text to a reading. Reading needs only onnxruntime, tokenizers and NumPy; training needs torch."""
