"""Thumbnails, and sheets of them."""

import math
import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from bench.arrays import Array
from bench.data.faces import Faces, every_few
from bench.data.images.conversions import resized
from bench.errors import InputError

_SHEET_PEOPLE = 60
_SHEET_PHOTOS = 10
_PEOPLE_PER_COLUMN = 20
_SIDE = 64
_CAPTION_WIDTH = 110
_CAPTION_CHARACTERS = 18
_GAP = 2


def pixel_level(images: Array) -> tuple[float, float] | None:
    """The mean and spread of an image's pixels; None if they are on the scale 0-255."""
    examples = every_few(images)
    if images.dtype == np.uint8 or (examples.min() >= 0 and 1 < examples.max() <= 255.001):
        return None
    pixels = examples.reshape(len(examples), -1)
    return float(pixels.mean()), float(pixels.std(axis=1).mean())


def thumbnails(faces: Faces, rows: Array, max_side: int) -> Array:
    """These rows' images as uint8, scaled down until neither side is over ``max_side``."""
    if not faces.has_images:
        raise InputError(f"{faces.name} holds vectors, which have no pictures.")
    height, width = faces.samples.shape[1:3]
    scale = min(1.0, max_side / max(height, width))
    size = max(1, round(height * scale)), max(1, round(width * scale))
    low, high = 0.0, 255.0
    if pixel_level(faces.samples):
        low, high = np.percentile(every_few(faces.samples), [0.1, 99.9])
    small = np.empty((len(rows), *size, *faces.samples.shape[3:]), np.uint8)
    for position, row in enumerate(rows):
        image = resized(np.asarray(faces.samples[row]), size)
        small[position] = np.clip(np.rint((image - low) * (255 / (high - low or 1))), 0, 255)
    return small


def contact_sheet(faces: Faces) -> Image.Image:
    """A strip of photos per person; of many people, those with the most photos."""
    photos = np.bincount(faces.person)
    shown = np.sort(np.argsort(-photos, kind="stable")[:_SHEET_PEOPLE])
    strips = [thumbnails(faces, _spread(faces.person == person), _SIDE) for person in shown]
    height, width = (side + _GAP for side in strips[0].shape[1:3])
    height = max(height, 12)
    column_width = _CAPTION_WIDTH + width * max(map(len, strips))
    columns = -(-len(shown) // _PEOPLE_PER_COLUMN)
    rows = -(-len(shown) // columns)
    sheet = Image.new("RGB", (columns * column_width, rows * height), "white")
    draw = ImageDraw.Draw(sheet)
    for position, (person, strip) in enumerate(zip(shown, strips, strict=True)):
        left, top = position // rows * column_width, position % rows * height
        caption = " ".join(faces.people[person].split())[:_CAPTION_CHARACTERS]
        draw.text((left + 4, top + height // 2 - 6), caption, fill="black")
        for place, image in enumerate(strip):
            sheet.paste(Image.fromarray(image), (left + _CAPTION_WIDTH + place * width, top))
    return sheet


def _spread(chosen: Array) -> Array:
    rows = np.flatnonzero(chosen)
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _SHEET_PHOTOS)).round().astype(int)]


def lineup(pictures: list[Array], people: Array, distances: Array) -> Image.Image:
    """A photo's picture beside those of the faces that were found for it."""
    side, gap, caption, per_line = 128, 12, 54, 6
    captions = ["The photo"]
    for rank, (name, distance) in enumerate(zip(people, distances, strict=True), start=1):
        person = textwrap.fill(f"{rank}. {name}", 19, max_lines=2)
        captions.append(f"{person}\n{distance:.4g}")
    width, height = side + gap, side + caption + gap
    columns, lines = min(per_line, len(pictures)), math.ceil(len(pictures) / per_line)
    sheet = Image.new("RGB", (columns * width + gap, lines * height + gap), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(12)
    for place, pixels in enumerate(pictures):
        left, top = gap + place % per_line * width, gap + place // per_line * height
        sheet.paste(ImageOps.contain(Image.fromarray(pixels), (side, side)), (left, top))
        draw.text((left, top + side + 4), captions[place], fill="black", font=font)
    return sheet
