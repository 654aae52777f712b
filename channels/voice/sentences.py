"""Markdown, as a model streams it, turned into sentences that can be read aloud."""

import html
import re
import textwrap
import unicodedata

MAX_SENTENCE_CHARS = 400
CLAUSE_CHARS = 160  # past this a comma will do, so that speech need not wait for the full stop
FIRST_CLAUSE_CHARS = 24  # the listener waits in silence for the first one

_WORD_END = re.compile(r"([\s。！？])")
_FENCE = re.compile(r"`{3,}|~{3,}")
_TICKS = re.compile(r"`+")
_LINE_MARKER = re.compile(r"#{1,6}|>+|[-*+•]|\[|\]|\[[xX]\]")
_CLOSERS = "\"'”’»)]*_~"
_FULL_STOPS = tuple(".!?…。！？؟।")
_ABBREVIATION = re.compile(
    r"\W*(?:\d{1,2}|(?:[^\W\d]\.)*[^\W\d]|mrs?|ms|dr|prof|st|vs|approx|bzw|ca|nr|örn|sn)\.", re.I
)
_CODE = re.compile(r"(?<!`)(`++)(.*?)(?<!`)\1(?!`)")
_PLAIN_NAME = re.compile(r"[\w.-]{1,40}")
_NO_CHARACTER = re.compile(r"&#[0-9]{20,};?")  # html.unescape raises if the number is long enough
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"!(?=\[)|\[\^\w{1,20}\]", ""),  # the mark of an image; a footnote
        (r"\]\((?:[^()]|\([^()]*+\))*+\)", ""),  # where a link leads
        (r"[<(]?(?:\b[a-z]{2,12}://|\bwww\.|\bmailto:)(?:\S*[^\s.,;:!?])?", ""),
        (r"</?(?:a|b|br|code|details|div|em|i|img|p|span|strong|su[bp]|summary|u)\b[^<>]*>", " "),
        (r"(?<=\d) ?\* ?(?=\d)", " × "),
        (r"[*`\[\]\\]|~~|(?<!\S)#++(?!\S)", ""),
        (r"_|[-=]{3,}", " "),
        (r"\|(?= ?$)", ""),
        (r"\|", ", "),
        (r"\s+", " "),
        (r" (?=[,.;:!?](?: |$))", ""),
        (r",{2,}", ","),
    )
]
_SILENT_CATEGORIES = ("So", "Sk", "Cc", "Cs", "Co")  # emoji, their skin tones, control codes


class SentenceStream:
    """Takes a reply piece by piece. The sentences are the same wherever the pieces were cut."""

    def __init__(self) -> None:
        self._letters: list[str] = []  # of the word that is still arriving
        self._words: list[str] = []  # of the sentence that is still arriving
        self._length = 0
        self._clause_chars = FIRST_CLAUSE_CHARS
        self._at_line_start = True
        self._ticks = ""  # that opened the inline code we are in
        self._fence = ""  # that opened the block of code we are in
        self._on_fence_line = False

    def feed(self, piece: str) -> list[str]:
        """The sentences that ``piece`` completes."""
        *ended, rest = _WORD_END.split(piece)
        sentences = []
        for letters, end in zip(ended[::2], ended[1::2], strict=True):
            word = "".join([*self._letters, letters, end.strip()])
            self._letters.clear()
            is_complete = bool(word) and self._take(word)
            if end in "\r\n":
                self._at_line_start, self._ticks, self._on_fence_line = True, "", False
            if is_complete or end in "\r\n":
                sentences += _speakable(" ".join(self._words))
                self._words, self._length = [], 0
            if sentences:
                self._clause_chars = CLAUSE_CHARS
        self._letters.append(rest)
        return sentences

    def finish(self) -> list[str]:
        """What is left at the end of a reply. The stream is then ready for the next."""
        sentences = self.feed("\n")
        self._fence, self._clause_chars = "", FIRST_CLAUSE_CHARS
        return sentences

    def _take(self, word: str) -> bool:
        """Return whether ``word`` ends a sentence."""
        if self._at_line_start and _LINE_MARKER.fullmatch(word):
            return False
        is_first, self._at_line_start = self._at_line_start, False
        if self._is_in_block(word, is_first):
            return False
        self._words.append(word)
        self._length += len(word) + 1
        for ticks in _TICKS.findall(word):
            self._ticks = "" if ticks == self._ticks else self._ticks or ticks
        bare = word.rstrip(_CLOSERS)
        if self._ticks or _ABBREVIATION.fullmatch(bare):
            return False
        ends_clause = self._length > self._clause_chars and bare.endswith((",", ":"))
        return ends_clause or bare.endswith(_FULL_STOPS)

    def _is_in_block(self, word: str, is_first: bool) -> bool:
        if not self._fence:
            if not (is_first and (fence := _FENCE.match(word))):
                return False
            self._fence, self._on_fence_line, word = fence[0], True, word[fence.end() :]
        closes = is_first and word.startswith(self._fence) and _FENCE.fullmatch(word)
        if closes or (self._on_fence_line and self._fence in word):
            self._fence = ""
        return True


def sentences_of(markdown: str) -> list[str]:
    stream = SentenceStream()
    return [*stream.feed(markdown), *stream.finish()]


def _speakable(markdown: str) -> list[str]:
    # A lone name in backticks, such as a file's, is a word of its sentence. Other code is not.
    text = _CODE.sub(lambda code: code[2] if _PLAIN_NAME.fullmatch(code[2]) else "", markdown)
    text = "".join(filter(_has_sound, html.unescape(_NO_CHARACTER.sub("", text))))
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    lines = textwrap.wrap(text.lstrip(" ,"), MAX_SENTENCE_CHARS, break_on_hyphens=False)
    return [line for line in lines if any(map(str.isalnum, line))]


def _has_sound(character: str) -> bool:
    is_silent = unicodedata.category(character) in _SILENT_CATEGORIES or character == "\ufe0f"
    return character == "°" or not is_silent
