"""Plate, camera, panorama, depth, mesh. Each stage runs when it is first asked for."""

from functools import cached_property
from pathlib import Path

from .arrays import Array
from .calibration.calibrate import Calibration, calibrate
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
from .lighting.estimate import KeyEstimate, estimate_key
from .lighting.panorama import Panorama
from .options import DEFAULT_CAMERA_HEIGHT, STAGE_OPTIONS, Options
from .plate import Plate

CAMERA, LOOK = STAGE_OPTIONS["calibrate"], STAGE_OPTIONS["extrapolate"]
# Each stage, and the options that it depends on.
DEPENDENCIES = {
    "class_token": (),
    "survey": (),
    "calibration": CAMERA,
    "key_estimate": CAMERA,
    "plate_view": (*CAMERA, "depth_model"),
    "panorama": (*CAMERA, *LOOK),
    "around": (*CAMERA, *LOOK, "depth_model"),
}


class Shot:
    """One plate under one set of options."""

    def __init__(self, plate: Plate, options: Options, runtime: Runtime) -> None:
        self.plate, self.options, self.runtime = plate, options, runtime

    def edited(self, options: Options) -> "Shot":
        """The same plate under other options, keeping the stages that they leave unchanged.

        An option that names a file counts as changed, as the file may have.
        """
        old, shot = vars(self.options), Shot(self.plate, options, self.runtime)
        changed = {name for name, value in vars(options).items() if value != old[name]}
        changed |= options.files().keys()
        for stage, needs in DEPENDENCIES.items():
            if stage in vars(self) and changed.isdisjoint(needs):
                vars(shot)[stage] = vars(self)[stage]
        return shot

    @cached_property
    def class_token(self) -> Array:
        return read_class_token(self.plate, self.runtime)

    @cached_property
    def survey(self) -> Survey:
        return survey(self.plate, self.runtime)

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(self.plate, self.options, lambda: self.survey)

    @property
    def camera(self) -> Camera:
        return self.calibration.camera

    @cached_property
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

    @cached_property
    def panorama(self) -> Panorama:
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

    @cached_property
    def plate_view(self) -> DepthView:
        return self.depth_models.of_plate(self.plate, self.camera)

    @cached_property
    def around(self) -> DepthSphere:
        return self.depth_models.of_sphere(self.panorama.dome)

    @cached_property
    def geometry(self) -> Geometry:
        height = self.options.camera_height or self.plate.camera_height or DEFAULT_CAMERA_HEIGHT
        return join(self.plate_view, self.around, height)

    @cached_property
    def mesh(self) -> Mesh:
        return build_mesh(self.geometry, self.panorama.dome)
