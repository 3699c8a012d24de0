"""The protobuf records of a checkpoint, with the fields that reading needs.

They are described at run time, in a private pool, so TensorFlow's own can share the process.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message, message_factory, text_format

from tffs.checkpoint.coding import damaged

_Field = descriptor_pb2.FieldDescriptorProto

# Each field's number, then its type. A type in brackets is repeated.
_MESSAGES: dict[str, dict[str, tuple[int, str]]] = {
    "Header": {"num_shards": (1, "int32"), "endianness": (2, "int32"), "version": (3, "Version")},
    "Version": {"min_consumer": (2, "int32"), "bad_consumers": (3, "[int32]")},
    "Entry": {
        "dtype": (1, "int32"),
        "shape": (2, "Shape"),
        "shard_id": (3, "int32"),
        "offset": (4, "int64"),
        "size": (5, "int64"),
        "crc32c": (6, "fixed32"),
        "slices": (7, "[Slice]"),
    },
    "Shape": {"dim": (2, "[Dimension]")},
    "Dimension": {"size": (1, "int64")},
    "Slice": {"extent": (1, "[Extent]")},
    "Extent": {"start": (1, "int64"), "length": (2, "int64")},
    "State": {
        "model_checkpoint_path": (1, "string"),
        "all_model_checkpoint_paths": (2, "[string]"),
        "all_model_checkpoint_timestamps": (3, "[double]"),
        "last_preserved_timestamp": (4, "double"),
    },
}


def _build() -> dict[str, type[message.Message]]:
    file = descriptor_pb2.FileDescriptorProto(name="checkpoint.proto", package="tffs")
    for name, fields in _MESSAGES.items():
        described = file.message_type.add(name=name)
        for field_name, (number, written) in fields.items():
            kind = written.strip("[]")
            label = _Field.LABEL_OPTIONAL if kind == written else _Field.LABEL_REPEATED
            field = described.field.add(name=field_name, number=number, label=label)
            if kind in _MESSAGES:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".tffs.{kind}"
            else:
                field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
    classes = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return {name: classes[f"tffs.{name}"] for name in _MESSAGES}


CLASSES = _build()


def parse(kind: str, url: str, data: bytes) -> Any:
    """A binary record from the file `url`."""
    try:
        return CLASSES[kind].FromString(data)
    except message.DecodeError as error:
        raise damaged(url, "one of its records does not parse") from error


def parse_state(url: str, data: bytes) -> Any:
    """The text record in a folder's `checkpoint` file."""
    try:
        return text_format.Parse(data.decode(), CLASSES["State"]())
    except (text_format.ParseError, UnicodeDecodeError) as error:
        raise damaged(url, f"it is not a list of checkpoints ({error})") from error
