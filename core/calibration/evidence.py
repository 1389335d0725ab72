"""What a picture shows of its camera, whatever the user sets. Each part is read when needed."""

from functools import cached_property

from ..inference.features import Survey, survey
from ..inference.runtime import Runtime
from ..plate import Plate


class CameraEvidence:
    def __init__(self, plate: Plate, runtime: Runtime) -> None:
        self.plate = plate
        self.runtime = runtime

    @cached_property
    def survey(self) -> Survey:
        return survey(self.plate, self.runtime)

    def __call__(self) -> Survey:
        return self.survey
