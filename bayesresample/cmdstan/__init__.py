"""Finding, installing and running CmdStan. Nothing here knows a model."""
