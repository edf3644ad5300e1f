"""The stages that train a reader: adapt, context, calibrate."""
