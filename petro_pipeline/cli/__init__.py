"""The petro command, and what it prints."""

from petro_pipeline.cli.commands import app

__all__ = ["app"]
