"""The engine. It never imports bpy."""

from .privacy import switch_off_telemetry

switch_off_telemetry()  # here, so that no module of ours can import a library before it
