"""Plate, camera, panorama, depth, mesh. Each step runs when it is first asked for."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from .calibration.calibrate import Calibration
from .calibration.evidence import CameraEvidence
from .depth.estimate import DepthModels, quick_view
from .depth.fusion import DepthSphere
from .depth.geometry import Geometry, Grounded, join, settle
from .depth.meshing import build_mesh
from .depth.scale import estimate_height, height_from_length
from .depth.view import DepthView
from .errors import UsageError
from .gan.extrapolate import Conditioning, draw_latent
from .gan.hdri import around_plate, own_hdri
from .gan.look import Look
from .geometry.camera import Camera
from .geometry.marks import marked_rays
from .geometry.mesh import Mesh
from .inference.features import Features, read_features
from .inference.runtime import Runtime
from .library.index import index_library
from .library.sources import Sources
from .lighting.edits import with_sun_options
from .lighting.estimate import LightEstimate, estimate_light, given_sun
from .lighting.panorama import Panorama
from .lighting.reading import Kind, LightReading, read_light
from .lighting.sunlit import sharpened
from .options import Options
from .plate import Plate
from .plate.matte import as_mask, read_mask, read_matte
from .stages import CALIBRATE, COMPOSITE, EXTRAPOLATE, RECONSTRUCT, Stage
from .stamps import input_stamps
from .steps import changed_options, in_background, keep_steps, step
from .surroundings.assembly import Surroundings, surround
from .surroundings.surfaces import Surfaces
from .tracking.clean_plate import clean_plate
from .tracking.first_picture import FirstPicture
from .tracking.follow import Tracks, follow_corners
from .tracking.motion import Motion
from .tracking.solve import find_motion
from .tracking.sweep import Sweep, sweep

SWEEP_HEIGHT = 1024

Progress = Callable[[str, float], None]  # takes a long step's name, and the share that is done


class Shot:
    """One plate under one set of options."""

    def __init__(self, plate: Plate, options: Options, runtime: Runtime) -> None:
        self.plate = plate
        self.options = options
        self.runtime = runtime
        self.progress: Progress = lambda _activity, _share: None
        self._stamps = input_stamps(options)
        self._view_ahead: Future[DepthView] | None = None

    def run(self, stage: Stage) -> None:
        """Do a stage's work now, rather than when its result is first used."""
        if stage.result:
            getattr(self, stage.result)

    def look_ahead(self, stages: Collection[Stage]) -> None:
        """If these stages need the plate's depth, find the camera and start reading that depth.

        Its network then uses the cores that inventing the surroundings leaves idle.
        """
        is_wanted = RECONSTRUCT in stages or COMPOSITE in stages
        if is_wanted and not self._view_ahead and "plate_view" not in vars(self):
            read = partial(self.depth_models.of_plate, self.scenery, self.camera)
            self._view_ahead = in_background(read)

    def edited(self, options: Options) -> "Shot":
        """The same plate under other options, keeping the steps that they leave unchanged.

        An option also counts as changed if the file that it names has.
        """
        if options.frames != self.options.frames:
            raise UsageError("other frames are another plate: open the shot anew")
        shot = Shot(self.plate, options, self.runtime)
        shot.progress = self.progress
        changed = changed_options(self.options, options)
        changed |= {name for name, now in shot._stamps.items() if now != self._stamps.get(name)}
        keep_steps(self, shot, changed)
        return shot

    def prepare_to_invent(self) -> None:
        """Run the steps that all this plate's panoramas share, so that edited copies keep them."""
        for name in ("light", "surfaces", "sweep"):
            getattr(self, name)

    @step()
    def features(self) -> Features:
        return read_features(self.plate, self.runtime)

    @step()
    def camera_evidence(self) -> CameraEvidence:
        return CameraEvidence(self.plate, self.runtime)

    @step()
    def tracks(self) -> Tracks:
        return follow_corners(self.plate, partial(self.progress, "Tracking"))

    @step(CALIBRATE)
    def motion(self) -> Motion:
        first = FirstPicture(self.plate, self.options, self.camera_evidence, self.runtime)
        return find_motion(first, lambda: self.tracks)

    @step(CALIBRATE)
    def calibration(self) -> Calibration:
        return self.motion.calibration

    @property
    def camera(self) -> Camera:
        return self.calibration.camera

    @property
    def frame_camera(self) -> Camera:
        """Of the whole frame, in which users give pixels. `camera` sees only inside any bars."""
        return self.plate.bars.around(self.camera)

    @step(CALIBRATE)
    def scenery(self) -> Plate:
        """The plate, without whatever only passes through a clip."""
        return clean_plate(self.plate, self.motion) if self.plate.clip else self.plate

    @step(CALIBRATE)
    def quick_view(self) -> DepthView:
        return quick_view(self.scenery, self.camera, self.features.tokens, self.runtime)

    @step(CALIBRATE, "model")
    def light_reading(self) -> LightReading:
        model = self.options.files().get("model")
        return read_light(self.scenery, self.camera, self.features.tokens, self.runtime, model)

    @step("sunlit")
    def given_mask(self) -> NDArray[np.uint8] | None:
        return read_mask(Path(self.options.sunlit), self.plate) if self.options.sunlit else None

    @step("holdout")
    def holdout_matte(self) -> Plate | None:
        return read_matte(Path(self.options.holdout), self.plate) if self.options.holdout else None

    @step("holdout")
    def holdout(self) -> NDArray[np.uint8] | None:
        """Of the first frame."""
        return as_mask(self.holdout_matte.frame, self.plate) if self.holdout_matte else None

    @step(CALIBRATE, "model", "sun", "sun_marks", "sunlit")
    def light(self) -> LightEstimate:
        level = self.quick_view.level
        sun = given_sun(self.options, self.frame_camera)
        reading = self.light_reading
        return estimate_light(self.scenery, self.camera, reading, level, sun, self.given_mask)

    def sunlit(self, size: tuple[int, int] | None = None) -> NDArray[np.uint8]:
        """255 where the sun reaches the plate's surfaces. It has the plate's size unless told."""
        size = size or self.plate.size
        if self.given_mask is not None:
            return cv2.resize(self.given_mask, size, interpolation=cv2.INTER_AREA)
        return sharpened(self.scenery, self.light.sunlit, size)

    @cached_property
    def look(self) -> Look:
        return Look(self.options, self.runtime)

    @cached_property
    def conditioning(self) -> Conditioning:
        class_token = self.features.class_token
        seed = self.options.seed
        own = self.look.of_picture(self.plate, class_token)
        latent = draw_latent(self.look.model.latent_size, own, seed)
        return Conditioning(own, latent, class_token, self.light, seed)

    @step(CALIBRATE, "model")
    def surfaces(self) -> Surfaces:
        chances = self.light_reading.chances
        walls = self.calibration.wall_azimuth_deg
        return Surfaces(self.scenery, self.camera, self.features, self.quick_view, chances, walls)

    @step(CALIBRATE)
    def sweep(self) -> Sweep | None:
        """With our own depth, as the panorama must not rest on a later stage's options."""
        return sweep(self.scenery, self.motion, DepthModels(self.runtime).of_plate, SWEEP_HEIGHT)

    @step(CALIBRATE, EXTRAPOLATE)
    def surroundings(self) -> Surroundings:
        options = self.options
        if options.hdri:
            hdri = own_hdri(Path(options.hdri))
            made = around_plate(hdri, options.hdri_turn, self.scenery, self.camera, options.width)
            return Surroundings(made)
        if options.library:
            for share, activity in index_library(Path(options.library), self.runtime):
                self.progress(activity, share)
        wanted = self.conditioning
        return surround(self.surfaces, wanted, self.look, options, self.runtime, self.sweep)

    @step(CALIBRATE, EXTRAPOLATE)
    def panorama(self) -> Panorama:
        sun = given_sun(self.options, self.frame_camera)
        return with_sun_options(self.surroundings.panorama, self.options, sun)

    @property
    def sources(self) -> Sources | None:
        """What the panorama has borrowed from a library."""
        return self.surroundings.sources if self.options.library else None

    @cached_property
    def depth_models(self) -> DepthModels:
        return DepthModels.named(self.options.depth_model, self.runtime)

    @step(CALIBRATE, "depth_model")
    def plate_view(self) -> DepthView:
        ahead = self._view_ahead
        view = ahead.result() if ahead else self.depth_models.of_plate(self.scenery, self.camera)
        return self.motion.with_parallax(view)

    @step(CALIBRATE, EXTRAPOLATE, "depth_model")
    def around(self) -> DepthSphere:
        invented = self.depth_models.of_sphere(self.panorama.dome)
        return self.sweep.into_depth(invented) if self.sweep else invented

    @step(CALIBRATE, "depth_model", "ground")
    def grounded(self) -> Grounded:
        # A camera's path through the scene has put the real ground at z = 0 already.
        is_level = self.options.ground == "level" or self.motion.kind in ("travelling", "given")
        return settle(self.plate_view, may_slope=not is_level)

    @cached_property
    def camera_height(self) -> float:
        """In metres: as given, or by a known length, or as the picture suggests."""
        known = self.options.known_length
        if not known and (given := self.options.camera_height or self.plate.camera_height):
            return given
        grounded = self.grounded
        reading = self.light_reading
        indoors = float(reading.chances[Kind.LAMPS])
        estimate = estimate_height(grounded, reading.median_depth, reading.depth_error, indoors)
        if not known:
            return estimate
        *pixels, metres = known
        rays = marked_rays(self.frame_camera, pixels, "known length")
        return height_from_length(grounded.view, rays, metres, estimate)

    @cached_property
    def geometry(self) -> Geometry:
        return join(self.grounded, self.around, self.camera_height)

    @cached_property
    def mesh(self) -> Mesh:
        return build_mesh(self.geometry, self.panorama.dome, self.scenery)
