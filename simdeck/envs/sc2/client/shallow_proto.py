"""Shallow views of the game's responses, which leave the units and the minimap as bytes."""

from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.descriptor import Descriptor
from s2clientprotocol import sc2api_pb2 as sc_pb

_PACKAGE = "simdeck.sc2"
_Field = descriptor_pb2.FieldDescriptorProto


def _shallow(message: Descriptor, changes: Mapping[str, str | None]) -> descriptor_pb2.DescriptorProto:
    """A copy of a message type in which the named fields are bytes (None) or another shallow type."""
    copy = descriptor_pb2.DescriptorProto()
    message.CopyToProto(copy)
    for field in copy.field:
        if changes.get(field.name):
            field.type_name = f".{_PACKAGE}.{changes[field.name]}"
        elif field.name in changes:
            field.type = _Field.TYPE_BYTES
            field.ClearField("type_name")
    return copy


def _classes() -> dict[str, Any]:
    imports = [sc_pb.DESCRIPTOR, *sc_pb.DESCRIPTOR.dependencies]
    file = descriptor_pb2.FileDescriptorProto(
        name="simdeck/sc2/shallow.proto",
        package=_PACKAGE,
        dependency=[each.name for each in imports],
        message_type=[
            _shallow(sc_pb.Response.DESCRIPTOR, {"observation": None}),
            _shallow(sc_pb.ResponseObservation.DESCRIPTOR, {"observation": "Observation"}),
            _shallow(sc_pb.Observation.DESCRIPTOR, {"raw_data": None, "feature_layer_data": None}),
        ],
    )
    added = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(each) for name, each in added.message_types_by_name.items()}


_CLASSES = _classes()
ShallowResponse = _CLASSES["Response"]
"""A `Response` whose `observation` is bytes."""
ShallowObservation = _CLASSES["ResponseObservation"]
"""A `ResponseObservation` whose `raw_data` and `feature_layer_data` are bytes."""
