"""Plate, camera, panorama, depth, mesh. Each step runs when it is first asked for."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from .arrays import Array
from .calibration.calibrate import Calibration, calibrate
from .calibration.evidence import CameraEvidence
from .depth.estimate import DepthModels
from .depth.fusion import DepthSphere
from .depth.geometry import Geometry, join
from .depth.meshing import build_mesh
from .depth.view import DepthView
from .gan.extrapolate import Conditioning, draw_latent, extrapolate
from .gan.hdri import around_plate, own_hdri
from .gan.look import Look
from .geometry.camera import Camera
from .geometry.mesh import Mesh
from .inference.features import Survey, read_class_token, survey
from .inference.runtime import Runtime
from .lighting.edits import with_sun_options
from .lighting.estimate import KeyEstimate, estimate_key
from .lighting.panorama import Panorama
from .options import DEFAULT_CAMERA_HEIGHT, Options
from .plate import Plate
from .stages import CALIBRATE, EXTRAPOLATE, Stage

Result = TypeVar("Result")
_OPTIONS_READ: dict[str, set[str]] = {}  # by each step


def step(*reads: Stage | str) -> Callable[[Callable[..., Result]], cached_property[Result]]:
    """A `cached_property` that `Shot.edited` keeps while the options that it reads are the same.

    Name those that it reads through other steps too. A stage stands for all of its own.
    """

    def declare(method: Callable[..., Result]) -> cached_property[Result]:
        groups = (each.options if isinstance(each, Stage) else [each] for each in reads)
        _OPTIONS_READ[method.__name__] = set().union(*groups)
        return cached_property(method)

    return declare


class Shot:
    """One plate under one set of options."""

    def __init__(self, plate: Plate, options: Options, runtime: Runtime) -> None:
        self.plate = plate
        self.options = options
        self.runtime = runtime

    def run(self, stage: Stage) -> None:
        """Do a stage's work now, rather than when its result is first used."""
        if stage.result:
            getattr(self, stage.result)

    def edited(self, options: Options) -> "Shot":
        """The same plate under other options, keeping the steps that they leave unchanged.

        An option that names a file counts as changed, as the file may have.
        """
        shot = Shot(self.plate, options, self.runtime)
        old = vars(self.options)
        changed = {name for name, value in vars(options).items() if value != old[name]}
        changed |= options.files().keys()
        for name, reads in _OPTIONS_READ.items():
            if name in vars(self) and changed.isdisjoint(reads):
                vars(shot)[name] = vars(self)[name]
        return shot

    @step()
    def class_token(self) -> Array:
        return read_class_token(self.plate, self.runtime)

    @step()
    def survey(self) -> Survey:
        return survey(self.plate, self.runtime)

    @step()
    def camera_evidence(self) -> CameraEvidence:
        return CameraEvidence(self.plate, self.runtime)

    @step(CALIBRATE)
    def calibration(self) -> Calibration:
        return calibrate(self.plate, self.options, self.camera_evidence)

    @property
    def camera(self) -> Camera:
        return self.calibration.camera

    @step(CALIBRATE, "sun", "sun_marks", "sunlit")
    def key_estimate(self) -> KeyEstimate:
        return estimate_key(self.plate, self.camera, self.survey)

    @cached_property
    def look(self) -> Look:
        return Look(self.options, self.runtime)

    @cached_property
    def conditioning(self) -> Conditioning:
        class_token, seed = self.class_token, self.options.seed
        own = self.look.of_picture(self.plate, class_token)
        latent = draw_latent(self.look.model.latent_size, own, seed)
        return Conditioning(self.look.guide(own), latent, class_token, self.key_estimate, seed)

    @step(CALIBRATE, EXTRAPOLATE)
    def panorama(self) -> Panorama:
        return with_sun_options(self._unedited_panorama(), self.options)

    def _unedited_panorama(self) -> Panorama:
        plate, options = self.plate, self.options
        if options.hdri:
            hdri = own_hdri(Path(options.hdri))
            return around_plate(hdri, options.hdri_turn, plate, self.camera, options.width)
        model = self.look.model
        made = extrapolate(
            plate, self.camera, self.conditioning, options.width, model, self.runtime
        )
        key = self.conditioning.key.beside(made)
        # A linear plate may hold the real source, unclipped.
        if plate.is_linear and (seen := Panorama.split(made)).key.power > key.power:
            return seen
        return Panorama(made, key)

    @cached_property
    def depth_models(self) -> DepthModels:
        return DepthModels.named(self.options.depth_model, self.runtime)

    @step(CALIBRATE, "depth_model")
    def plate_view(self) -> DepthView:
        return self.depth_models.of_plate(self.plate, self.camera)

    @step(CALIBRATE, EXTRAPOLATE, "depth_model")
    def around(self) -> DepthSphere:
        return self.depth_models.of_sphere(self.panorama.dome)

    @cached_property
    def geometry(self) -> Geometry:
        height = self.options.camera_height or self.plate.camera_height or DEFAULT_CAMERA_HEIGHT
        return join(self.plate_view, self.around, height)

    @cached_property
    def mesh(self) -> Mesh:
        return build_mesh(self.geometry, self.panorama.dome)
