"""Results as spaCy DocBin shards: a Doc for each note, empty where the note gave an error."""

from collections.abc import Iterable

from spacy.lang.en import English
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from .note import Note
from .result import Result

RESULT_KEY = "icdchap_result"
FORMAT = 1


def pack_doc(doc: Doc) -> bytes:
    return DocBin(store_user_data=True, docs=[doc]).to_bytes()


def unpack_doc(packed: bytes, vocab: Vocab) -> Doc:
    (doc,) = DocBin().from_bytes(packed).get_docs(vocab)
    return doc


def shard_bytes(results: Iterable[Result]) -> bytes:
    """A result without a Doc gives plain tokens. `user_data[RESULT_KEY]` holds the record either way."""
    blank = English()  # A new vocabulary for each shard, so that memory stays flat.
    shard = DocBin(store_user_data=True)
    for note, record, packed in results:
        if packed is None:
            doc = blank.tokenizer(note.text if isinstance(note, Note) else "")
        else:
            doc = unpack_doc(packed, blank.vocab)
        doc.user_data[RESULT_KEY] = {"format": FORMAT, **record}
        shard.add(doc)
    return shard.to_bytes()
