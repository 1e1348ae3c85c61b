"""From a function's signature and docstring to its JSON Schema, and from JSON back to its arguments."""

import dataclasses
import enum
import inspect
import re
import types
from collections import abc
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Iterable)
MAPS = (dict, abc.Mapping)
# The hosted service passes these itself, so a model is not asked for them.
CONTEXTS = ("context", "tool_context", "callback_context")


class BadArguments(Exception):
    """The function was not run."""


def hints(owner: Any) -> dict[str, Any]:
    try:
        return get_type_hints(owner)
    except NameError:
        return {}


def is_context(parameter: inspect.Parameter) -> bool:
    annotation = getattr(parameter.annotation, "__name__", str(parameter.annotation))
    return annotation in ("CallbackContext", "ToolContext") or (parameter.name in CONTEXTS and annotation == "_empty")


def named(function: Any) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]


def parameters(function: Any, within: tuple[Any, ...] = ()) -> dict[str, Any]:
    types_of, notes = hints(function), documented(inspect.getdoc(function) or "")
    properties, required = {}, []
    for parameter in named(function):
        if is_context(parameter):
            continue
        properties[parameter.name] = found = schema(types_of.get(parameter.name, Any), within)
        if parameter.name in notes:
            found["description"] = notes[parameter.name]
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        elif type(parameter.default) in (str, bool, int, float):
            found["default"] = parameter.default
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def documented(docstring: str) -> dict[str, str]:
    """The parameters' descriptions, in Google's style or in Sphinx's."""
    notes = dict(re.findall(r"^:param (?:\S+ )?(\w+):(.*(?:\n +\S.*)*)", docstring, re.M))
    section = re.search(r"^( *)(?:Args|Arguments|Parameters):\n((?:\1 .*\n?|\n)+)", docstring, re.M)
    if section:
        entries = re.findall(r"^( +)(\w+)(?: *\(.*?\))? *:(.*(?:\n\1 +\S.*)*)", section[2], re.M)
        notes |= {name: text for _, name, text in entries}
    return {name: " ".join(text.split()) for name, text in notes.items() if text.strip()}


def schema(hint: Any, within: tuple[Any, ...]) -> dict[str, Any]:
    """`within` holds the classes that are being described, so that one that holds itself ends."""
    kind, members = get_origin(hint) or hint, get_args(hint)
    if kind is Annotated:
        return schema(members[0], within)
    if kind in (Union, types.UnionType):
        options = [schema(member, within) for member in members if member is not type(None)]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if kind is Literal or isinstance(kind, enum.EnumMeta):
        values = list(members) or [member.value for member in hint]
        return (schema(type(values[0]), within) if len(set(map(type, values))) == 1 else {}) | {"enum": values}
    if kind in SCALARS:
        return {"type": SCALARS[kind]}
    if kind in LISTS:
        return {"type": "array", "items": schema(item_of(hint), within)}
    if kind in MAPS:
        each = schema(members[-1], within) if members else {}
        return {"type": "object"} | ({"additionalProperties": each} if each else {})
    if kind in within:
        return {"type": "object"}
    if hasattr(kind, "__required_keys__"):
        fields = {name: schema(member, (*within, kind)) for name, member in hints(kind).items()}
        return {"type": "object", "properties": fields, "required": sorted(kind.__required_keys__)}
    if dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields"):
        found = parameters(kind, (*within, kind))
        for name, about in getattr(kind, "model_fields", {}).items():
            if about.description and name in found["properties"]:
                found["properties"][name]["description"] = about.description
        return found
    return {}


def item_of(hint: Any) -> Any:
    members = set(get_args(hint)) - {Ellipsis}
    return members.pop() if len(members) == 1 else Any


def is_left_out(value: Any, hint: Any) -> bool:
    """Some models write null for each optional argument or member that they leave out."""
    return value is None and type(None) not in get_args(hint)


def arguments(function: Any, given: dict[str, Any], context: Any, checks: bool) -> dict[str, Any]:
    """Values of the wrong type are refused if `checks`, and otherwise passed as they are, as Python would."""
    types_of, ready = hints(function), dict(given)
    for parameter in named(function):
        name = parameter.name
        if is_context(parameter):
            ready[name] = context
        elif given.get(name, ...) is None and parameter.default is not parameter.empty and checks:
            if is_left_out(None, types_of.get(name)):
                del ready[name]
        elif name in given:
            try:
                ready[name] = convert(given[name], types_of.get(name, Any))
            except (TypeError, ValueError) as error:
                if checks:
                    raise BadArguments(f"{name}: {error}") from None
    try:
        inspect.signature(function).bind(**ready)
    except TypeError as error:
        raise BadArguments(str(error)) from None
    return ready


def convert(value: Any, hint: Any) -> Any:
    kind, members = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, types.UnionType):
        problems = []
        for member in members:
            try:
                return convert(value, member)
            except (TypeError, ValueError) as error:
                problems.append(str(error))
        raise ValueError(", or ".join(problems))
    if kind is Literal and value not in members:
        raise ValueError(f"must be one of {list(members)}")
    if isinstance(kind, enum.EnumMeta):
        return kind(value)
    if kind in SCALARS:
        if (kind, type(value)) in ((int, float), (float, int)) and abs(value) < 2**53 and kind(value) == value:
            return kind(value)
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise TypeError(f"must be of type {SCALARS[kind]}")
    elif kind in LISTS:
        if not isinstance(value, list):
            raise TypeError("must be an array")
        items = [convert(item, item_of(hint)) for item in value]
        return kind(items) if kind in (tuple, set, frozenset) else items
    elif hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    elif kind in MAPS or hasattr(kind, "__required_keys__") or dataclasses.is_dataclass(kind):
        if not isinstance(value, dict):
            raise TypeError("must be an object")
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            return kind(**{name: convert(item, hints(kind).get(name, Any)) for name, item in value.items()})
        if kind in MAPS:
            return {name: convert(item, members[-1] if members else Any) for name, item in value.items()}
        if missing := sorted(kind.__required_keys__ - value.keys()):
            raise TypeError(f"must have the members {missing}")
        declared = hints(kind)
        return {
            name: convert(item, declared.get(name, Any))
            for name, item in value.items()
            if name in kind.__required_keys__ or not is_left_out(item, declared.get(name))
        }
    return value
