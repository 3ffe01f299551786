"""Mail, chat logs and Slack's exports as tables, with what people wrote in the column `text`."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

from w2vcli.io.decoding import detect_encoding, unify_line_ends, whole_lines
from w2vcli.io.markup import prose_of
from w2vcli.io.opening import check_limit, reporting_damage
from w2vcli.io.tables.table import Batch, Table, batches_of, numbered

MAX_MESSAGE_CHARACTERS = 100_000_000  # with its attachments
_MBOX_LINE = r"From .{0,300} \d\d:\d\d.{0,40}\n"
_MAIL_HEADERS = rf"(?:{_MBOX_LINE})?(?>[!-9;-~]+:.*\n(?>[ \t].*\n)*+)++\r?\n".encode()
_MAIL_FIELDS = rb"(?m)^(from|date|subject|message-id|content-type):"
# An earlier message in a reply, and the line such as "On Monday, Ann wrote:" that leads to it.
_QUOTATION = r"(?m)^(?:(?=.*(?:@|wrote|writes)).*:\n++)?>.*\n?"

_DATE = r"\d{1,4}[-./] ?\d\d?[-./] ?\d{1,4}\.?[, T\xa0]{1,3}"
_TIME = rf"(?:{_DATE}\d\d?[:.]|\d\d?:)\d\d(?:[:.]\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?"
# "[12:52] Ann: hi", "3/1/22, 12:52 AM - Ann: hi" or "12:52 <ann> hi". An event has no name.
_CHAT_LINE = (
    rf"(?m)^\u200e?(?:\[?(?P<time>{_TIME})(?:] +| [-–] | +(?=[<*]|-!-))|(?:===|---|\*\*\*) (?=\w))"
    r"(?:<[ @+]?(?P<nick>[^\s<>]{1,40})> |(?P<name>(?![-*<=])[^:\n\"“]{1,40}): )?"
)
# WhatsApp's own words: <Media omitted> in any language, and on an iPhone all that follows U+200E.
_CHAT_NOTICE = (
    r"\A<[^<>\n]*>\Z|\u200e.*|<This message was edited>|\A\S+ \(file attached\)"
    r"|\A(?:This message was deleted|You deleted this message|null)\Z"
)

_SLACK_LINK = r"<[^<>|]*+\|?([^<>]*)>"  # <@U123>, <https://a.org> or <#C123|its name>
_SLACK_EVENT = r"(channel|group)_|bot_(add|remove)|pinned_item|tombstone"


def is_mail(start: bytes) -> bool:
    """Whether it starts with the headers of a message: its sender, and at least one more."""
    headers = re.match(_MAIL_HEADERS, start)
    fields = set(re.findall(_MAIL_FIELDS, headers[0].lower())) if headers else set()
    return b"from" in fields and len(fields) > 1


def mail_table(blocks: Iterator[bytes], start: bytes, name: str) -> Table:
    """An mbox file, or a single message. Each message names its own encoding."""
    lines = whole_lines((block.decode("latin-1") for block in blocks), name)
    separator = f"(?m)^{_MBOX_LINE}" if start.startswith(b"From ") else "(?!)"
    rows = _batches(lines, separator, reporting_damage(name)(partial(_mail_row, name=name)), name)
    return Table(name, "mail", ["date", "from", "subject", "text"], 4, numbered(rows))


def _mail_row(data: str, name: str) -> list[str]:
    from email import message_from_bytes
    from email.errors import HeaderParseError
    from email.header import decode_header

    def header(field: str) -> str:
        try:
            parts = decode_header(message.get(field, ""))
        except HeaderParseError:
            parts = [(message[field], None)]
        return " ".join("".join(_decoded(*part) for part in parts).split())

    message, text = message_from_bytes(data.encode("latin-1")), ""
    parts = [part for part in message.walk() if not part.is_multipart()]
    parts = [part for part in parts if part.get_content_disposition() != "attachment"]
    # The last one wins. A multipart message whose boundary is missing has only a body.
    for kind in "multipart", "html", "plain":
        if part := next((p for p in parts if kind in p.get_content_type().split("/")), None):
            body = _decoded(part.get_payload(decode=True), part.get_content_charset())
            text = "".join(prose_of(kind, iter([body]), name)).strip() or text
    text = re.sub("(?m)^>From ", "From ", text)  # as mbox escapes such lines
    return [header("date"), header("from"), header("subject"), re.sub(_QUOTATION, "", text).strip()]


def _decoded(data: Any, charset: str | None) -> str:
    """Mail often names no encoding, or a wrong one."""
    try:
        return data if isinstance(data, str) else data.decode(charset or "utf-8")
    except (LookupError, ValueError):
        return data.decode(detect_encoding(data) or "utf-8", "replace")


def is_chat(sample: str) -> bool:
    """Whether the first line or most lines start with a time, and most times go with a name."""
    if not re.search(r"\d[:.]\d\d", start := sample[: 1 << 14].lstrip()):
        return False  # without compiling the long pattern
    timed = [line for line in re.finditer(_CHAT_LINE, start) if line["time"]]
    named = sum(bool(line["nick"] or line["name"]) for line in timed)
    has_nicks = sum(bool(line["nick"]) for line in timed) > 2  # on IRC, most lines may be events
    is_log = bool(re.match(_CHAT_LINE, start)) or 2 * len(timed) > start.count("\n")
    return is_log and named > 1 and (has_nicks or 2 * named > len(timed))


def chat_table(blocks: Iterator[str], name: str) -> Table:
    """A message may have several lines. An event, such as someone joining, has no text."""
    lines = map(unify_line_ends, whole_lines(blocks, name))
    rows = numbered(_batches(lines, _CHAT_LINE, _chat_row, name))
    return Table(name, "chat", ["time", "author", "text"], 3, rows)


def _chat_row(message: str) -> list[str]:
    if not (line := re.match(_CHAT_LINE, message)):
        return ["", "", message.strip()]
    author = line["nick"] or line["name"] or ""
    text = re.sub(_CHAT_NOTICE, "", message[line.end() :].strip()).strip() if author else ""
    return [line["time"] or "", author, text]


def _batches(blocks: Iterator[str], separator: str, row: Callable, name: str) -> Iterator[Batch]:
    """A row for each message, which starts where `separator` matches. Blocks end with a line."""
    rest = ""
    for block in chain(blocks, [""]):
        starts = [found.start() for found in re.finditer(separator, block)] if block else [0]
        first, *others = (block[start:end] for start, end in pairwise([0, *starts, None]))
        *messages, rest = rest + first, *others
        advice = "characters. `format='text'` reads the file as prose."
        check_limit(len(rest), MAX_MESSAGE_CHARACTERS, f"{name} has a message of", advice)
        yield from batches_of(row(text) for text in messages if text.strip())


def slack_table(table: Table, keeps_nested: bool) -> Table | None:
    """If it is Slack's: without ids and links, and without nested fields such as attachments."""
    if not ({"ts", "text"} <= set(table.names) and table.first.rows[0].get("type") == "message"):
        return None
    kept = [at for at, name in enumerate(table.names) if keeps_nested or "." not in name]
    header = [table.names[at] for at in kept]

    def cleaned(batch: Batch) -> Batch:
        texts, own = list(map(_slack_text, batch.rows)), batch.values
        return replace(batch, values=lambda at: texts if header[at] == "text" else own(kept[at]))

    return replace(table, header=header, width=len(header), batches=map(cleaned, table.batches))


def _slack_text(message: dict[str, Any]) -> str:
    if re.match(_SLACK_EVENT, str(message.get("subtype"))):
        return ""
    return html.unescape(re.sub(_SLACK_LINK, r"\1", str(message.get("text") or ""))).strip(": ")
