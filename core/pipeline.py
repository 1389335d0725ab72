"""Plate, camera, panorama, depth, mesh. Each stage runs when it is first asked for."""

from dataclasses import fields
from functools import cache, cached_property
from pathlib import Path

from .calibration.calibrate import Calibration, calibrate
from .camera import Camera
from .colour import Array
from .depth.estimate import Geometry, Refiner, estimate_plate, estimate_sphere, join
from .depth.hub import HubDepth
from .depth.mesh import Mesh, build_mesh
from .depth.view import DepthView
from .features import Features, Survey, describe, survey
from .gan.extrapolate import Model, Wish, extrapolate
from .lighting.estimate import estimate_key
from .lighting.key import split_key
from .options import DEFAULT_CAMERA_HEIGHT, Options
from .panorama import Panorama
from .plate import Plate, read_plate
from .runtime import Runtime

hub_depth = cache(HubDepth)


class Look:
    """The model and the guides that the options ask for. Building it checks them."""

    def __init__(self, options: Options, runtime: Runtime) -> None:
        self.options = options
        self.model = Model.load(Path(options.model) if options.model else runtime.shipped)
        for label in filter(None, (options.label, options.to_label)):
            self.model.guides.index(label)
        self.like = describe(read_plate(Path(options.like)), runtime) if options.like else None

    def guide(self, own: Array) -> Array:
        """Blend to the second label; without one, from the plate's own guide to the first."""
        guides, options, first = self.model.guides, self.options, own
        if self.like:
            first = guides.of_picture(self.like.summary, foreign=True)
        elif options.label:
            first = guides.steer(own, options.label)
        if options.to_label:
            start, end, default = first, guides.steer(own, options.to_label), 0.5
        else:
            start, end, default = own, first, 1.0
        return start + (default if options.blend is None else options.blend) * (end - start)


class Shot:
    """One plate under one set of options."""

    def __init__(self, plate: Plate, options: Options, runtime: Runtime) -> None:
        self.plate, self.options, self.runtime = plate, options, runtime

    def edited(self, options: Options) -> "Shot":
        """The same plate under other options, keeping the stages that they leave unchanged."""
        changed = {
            field.name
            for field in fields(options)
            if getattr(options, field.name) != getattr(self.options, field.name)
        }
        kept = ["features", "survey"]
        if not changed & {"hfov", "pitch", "roll", "shift_x", "shift_y"}:
            kept += ["calibration"] if "depth_model" in changed else ["calibration", "plate_view"]
        shot = Shot(self.plate, options, self.runtime)
        vars(shot).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return shot

    @cached_property
    def features(self) -> Features:
        return describe(self.plate, self.runtime)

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
    def look(self) -> Look:
        return Look(self.options, self.runtime)

    @cached_property
    def panorama(self) -> Panorama:
        model, estimate = self.look.model, estimate_key(self.plate, self.camera, self.survey)
        own = model.guides.of_picture(self.features.summary)
        wish = Wish(self.look.guide(own), own, estimate, self.options.seed)
        made = extrapolate(self.plate, self.camera, wish, self.options.width, model, self.runtime)
        key = estimate.beside(made)
        if self.plate.is_linear:  # it may hold the real source, unclipped
            ambient, seen = split_key(made)
            if seen.power > key.power:
                return Panorama(ambient, seen)
        return Panorama(made, key)

    @property
    def _refiner(self) -> Refiner | None:
        return hub_depth(self.options.depth_model) if self.options.depth_model else None

    @cached_property
    def plate_view(self) -> DepthView:
        tokens = self.features.tokens
        return estimate_plate(self.plate, self.camera, tokens, self.runtime, self._refiner)

    @cached_property
    def geometry(self) -> Geometry:
        height = self.options.camera_height or self.plate.camera_height or DEFAULT_CAMERA_HEIGHT
        around = estimate_sphere(self.panorama.ambient, self.runtime, self._refiner)
        return join(self.plate_view, around, height)

    @cached_property
    def mesh(self) -> Mesh:
        return build_mesh(self.geometry, self.panorama.ambient)
