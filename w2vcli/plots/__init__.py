"""Pictures, drawn without a screen and saved as PNG or SVG."""
