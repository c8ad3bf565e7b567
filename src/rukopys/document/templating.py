"""Rendering self-contained HTML from the packages' Jinja templates."""

import base64
from collections.abc import Iterator
from functools import cache

import numpy as np
from jinja2 import ChoiceLoader, Environment, PackageLoader
from PIL import Image

from rukopys.arrays import RgbImage
from rukopys.imaging.operations import encode_jpeg

_MAX_EMBEDDED_SIDE = 1800  # pixels


def render_template(package: str, template_name: str, **values: object) -> Iterator[str]:
    """Stream a template of `package`. Every value is escaped, so that text stays text."""
    return _create_environment(package).get_template(template_name).generate(**values)


def encode_data_url(rgb: RgbImage) -> str:
    image = Image.fromarray(rgb)
    image.thumbnail((_MAX_EMBEDDED_SIDE, _MAX_EMBEDDED_SIDE))
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(np.asarray(image), 75)).decode()}"


@cache
def _create_environment(package: str) -> Environment:
    """Any package's templates may include those of this one."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("rukopys.document")])
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["encode_data_url"] = encode_data_url
    return environment
