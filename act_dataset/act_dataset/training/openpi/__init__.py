"""Training and serving with OpenPI. Only `config` and `commands` import openpi itself."""
