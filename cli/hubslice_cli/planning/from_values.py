"""Templates that give the same pods as the profiles in a hub's Helm values."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml  # type: ignore[import-untyped]

from hubslice_config.findings import Unreadable
from hubslice_config.loading import check_file
from hubslice_config.quantities import parse_bytes
from hubslice_config.values_files import section
from hubslice_config.yaml_text import YamlText

from .drafts import Draft, typed_memory

_KNOWN_KEYS = {
    *("display_name", "description", "slug", "default", "allowed_groups"),
    *("kubespawner_override", "profile_options"),
}
_CHOICE_KEYS = {"display_name", "description", "slug", "default", "kubespawner_override"}
_INTRO = (
    "Drafted by `hubslice init --from-values`. Each template gives the same pod as the profile "
    "whose slug is its name, and takes its place. What it does not state comes from the values, "
    "as before. No pools are declared, so that no start is refused as full."
)


class Conversion(NamedTuple):
    draft: Draft
    left: list[tuple[str, str]]
    """The profiles that stay as they were, each with the reason."""


class _Stays(Exception):
    """Why a profile cannot be a template."""


class _AsHelm(yaml.SafeLoader):  # type: ignore[misc]
    """Helm reads YAML 1.1 and keeps the last of a repeated key, as this does, but has no dates."""


_AsHelm.add_constructor("tag:yaml.org,2002:timestamp", _AsHelm.construct_scalar)


def convert(content: bytes) -> Conversion:
    """Raises Unreadable."""
    singleuser = _singleuser(content)
    listed = singleuser["profileList"]
    profiles = [listed[k] for k in sorted(listed, key=str)] if isinstance(listed, dict) else listed
    if not (isinstance(profiles, list) and all(isinstance(each, dict) for each in profiles)):
        raise Unreadable("singleuser.profileList must be a list of profiles")
    default = next((each for each in profiles if each.get("default")), profiles[0])
    slugs, draft, left = Counter(map(_slug, profiles)), Draft([_INTRO]), []
    for profile in profiles:
        slug = _slug(profile)
        try:
            if not slug:
                raise _Stays("it needs a slug of its own to keep its name")
            if slugs[slug] > 1:
                raise _Stays(f"another profile has the slug {slug!r} too")
            template = _template(profile, section(singleuser, "extraResource", "guarantees"))
            template |= {"default": True} if profile is default else {}
            _check(slug, template)
        except _Stays as why:
            left.append((str(profile.get("display_name", slug)), str(why)))
        else:
            draft.add("templates", slug, template, _comment(profile, template))
    draft.intro += [f"Left as it was, in profileList: {name!r} ({why})." for name, why in left]
    return Conversion(draft, left)


def _singleuser(content: bytes) -> dict[str, Any]:
    YamlText(content)  # for its limits, and its words for what is not YAML
    try:
        documents = list(yaml.load_all(content, _AsHelm))
    except (yaml.YAMLError, ValueError) as error:
        raise Unreadable(" ".join(str(error).split())) from None
    found = list(_with_profiles(documents))
    if len(found) != 1:
        many = f"{len(found)} of them; give the values of one hub" if found else "none"
        raise Unreadable(f"expected one singleuser.profileList, and found {many}")
    return found[0]


def _with_profiles(tree: Any) -> Iterator[dict[str, Any]]:
    """At any depth, since other charts and GitOps objects wrap these values."""
    if section(tree, "singleuser").get("profileList"):
        yield tree["singleuser"]
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from _with_profiles(branch)


def _slug(profile: dict[str, Any]) -> str:
    """As KubeSpawner names it, which saved choices rely on. Empty where we cannot be sure."""
    if "slug" in profile:
        return profile["slug"] if isinstance(profile["slug"], str) else ""
    name = unicodedata.normalize("NFD", str(profile.get("display_name", "")))
    kinds = {"Mn": "", "Pd": "-", "Zs": " "}  # accents, dashes and spaces
    name = "".join(kinds.get(unicodedata.category(char), char) for char in name)
    if not name.isascii() or re.search(r"&#?\w+;", name):
        return ""
    return re.sub(r"[^a-z0-9]+", "-", re.sub(r"(?<=\d),(?=\d)", "", name.lower())).strip("-")


def _template(profile: dict[str, Any], hub_guarantees: dict[str, Any]) -> dict[str, Any]:
    if unknown := sorted(map(str, profile.keys() - _KNOWN_KEYS)):
        raise _Stays(f"the hub's own code may read its {', '.join(unknown)}")
    template: dict[str, Any] = {
        key: text for key in ("display_name", "description") if (text := _plain(profile.get(key)))
    }
    raw = dict(section(profile, "kubespawner_override"))
    if profile.get("allowed_groups") is not None:
        template["groups"] = profile["allowed_groups"]
    template |= _size(raw, "cpu", "cpu") | _size(raw, "mem", "memory")
    template |= _resources(raw, hub_guarantees)
    if images := _images(section(profile, "profile_options")):
        template["images"] = images
    elif isinstance(raw.get("image"), str) and raw["image"]:
        template["image"] = raw.pop("image")
    variables = section(raw, "environment")
    # KubeSpawner expands braces in a profile's variables, and a template's are literal.
    if variables and all(isinstance(v, str) and not {*"{}"} & {*v} for v in variables.values()):
        template["environment"] = raw.pop("environment")
    return template | ({"kubespawner_override": raw} if raw else {})


def _size(raw: dict[str, Any], prefix: str, key: str) -> dict[str, Any]:
    """Takes the settings out of `raw`. A limit alone stays, since it would become the guarantee."""
    exact = _exact_cores if prefix == "cpu" else _exact_memory
    size = {kind: exact(raw.get(f"{prefix}_{kind}")) for kind in ("guarantee", "limit")}
    if not size["guarantee"]:
        return {}
    size = {kind: amount for kind, amount in size.items() if amount}
    for kind in size:
        del raw[f"{prefix}_{kind}"]
    return {key: size["limit"] if size["guarantee"] == size.get("limit") else size}


def _exact_cores(cores: object) -> object:
    is_number = type(cores) in (int, float) and re.fullmatch(r"[0-9]+(\.[0-9]{1,3})?", str(cores))
    return cores if is_number else None


def _exact_memory(size: object) -> object:
    """JupyterHub takes whole bytes, or a number with K, M, G or T."""
    with suppress(ValueError):
        if type(size) is int and parse_bytes(size):
            return typed_memory(size)
        if isinstance(size, str) and size[-1:] in {*"KMGT"}:
            as_ours, unit = parse_bytes(size), 1024 ** ("KMGT".index(size[-1]) + 1)
            return f"{size}i" if 0 < as_ours == int(float(size[:-1]) * unit) else None
    return None


def _resources(raw: dict[str, Any], hub_guarantees: dict[str, Any]) -> dict[str, Any]:
    """Not `gpu`, which would also steer the pod. Kubernetes takes a lone limit as the request."""
    limits, guarantees = (section(raw, f"extra_resource_{k}") for k in ("limits", "guarantees"))
    asked = hub_guarantees | guarantees
    counts = {
        name: int(count)
        for name, count in limits.items()
        if "/" in str(name) and re.fullmatch(r"[1-9][0-9]*", str(count))
        if str(asked.get(name, count)) == str(count)
    }
    for key, amounts in (
        ("extra_resource_limits", limits),
        ("extra_resource_guarantees", guarantees),
    ):
        if amounts:
            raw[key] = {name: count for name, count in amounts.items() if name not in counts}
            if not raw[key]:
                del raw[key]
    return {"resources": counts} if counts else {}


def _images(options: dict[str, Any]) -> dict[str, Any]:
    if others := [repr(name) for name in options if name != "image"]:
        raise _Stays(f"it offers a choice of {', '.join(others)}, and a template only one of image")
    option, images = section(options, "image"), {}
    if section(option, "unlisted_choice").get("enabled") or option.get("dynamic_image_building"):
        raise _Stays("it lets people name or build any image")
    for key, choice in section(option, "choices").items():
        override = section(choice, "kubespawner_override")
        if override.keys() != {"image"} or choice.keys() - _CHOICE_KEYS:
            raise _Stays(f"its image {key!r} sets more than the image")
        images[key] = {"image": override["image"]}
        if name := _plain(choice.get("display_name")):
            images[key]["display_name"] = name
        if choice.get("default") and not any("default" in each for each in images.values()):
            images[key]["default"] = True
    return images


def _plain(markup: object) -> str:
    """A card shows text, so a link keeps its address in brackets."""
    text = re.sub(
        r"""<a\s[^<>]*?href=["']([^"'<>]*)["'][^<>]*>([^<]*)</a>""", r"\2 (\1)", str(markup or "")
    )
    text = re.sub(r"</?(?:br|p|li|div)\b[^<>]*>", " ", text)
    return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", text)).split())


def _comment(profile: dict[str, Any], template: dict[str, Any]) -> str:
    notes = []
    if any(re.search("<[a-zA-Z]", str(profile.get(k))) for k in ("display_name", "description")):
        notes.append("Its HTML became plain text.")
    if raw := template.get("kubespawner_override"):
        notes.append(f"Left as it was, under kubespawner_override: {', '.join(map(str, raw))}.")
    return " ".join(notes)


def _check(slug: str, template: dict[str, Any]) -> None:
    alone = Draft()
    alone.add("templates", slug, template)
    checked = check_file(alone.text().encode())
    if findings := checked.errors + checked.warnings:
        raise _Stays(findings[0].message)
