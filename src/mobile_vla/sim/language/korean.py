"""Instructions for generated goals, in Korean. As in English, evaluation has sentence frames of its own."""

import re

from numpy.random import Generator

from mobile_vla.core.episode import Side, Traits
from mobile_vla.sim.language.phrasing import Phrasebook, frames, pick

NAMES = {
    "box": ("상자", "박스"),
    "ball": ("공",),
    "cone": ("원뿔", "고깔"),
    "barrel": ("드럼통", "통"),
    "basket": ("바구니",),
    "chair": ("의자",),
    "table": ("탁자", "테이블"),
    "cup": ("컵", "머그잔"),
    "plant": ("화분", "식물"),
    "bottle": ("병", "물병"),
    "lamp": ("램프", "전등"),
    "ladder": ("사다리",),
    "red": ("빨간", "빨간색", "붉은"),
    "orange": ("주황색", "오렌지색"),
    "yellow": ("노란", "노란색"),
    "green": ("초록색", "녹색"),
    "blue": ("파란", "파란색", "푸른"),
    "purple": ("보라색", "보랏빛"),
    "left": ("왼쪽", "좌측"),
    "right": ("오른쪽", "우측"),
}
_ANY_THING, _OBSTACLES = ("물체", "물건", "것"), ("장애물", "장애물", "칸막이")

TRAINING = Phrasebook(
    going=frames(
        """{}(로) 가 | {}(로) 가세요 | {}(로) 가 줘 | {}(로) 이동해 | {}(로) 이동하세요 | {}까지 가 | {} 쪽으로 가
        | {}에 가 | {}(를) 찾아 | {}(를) 찾아가 | {}에 접근해 | {} 앞으로 가 | {} 앞에서 멈춰 | {} 근처로 가 주세요
        | {}(를) 향해 가 | {}까지 주행해 | {} 옆에 서 | {}(가) 있는 곳으로 가 | {}(를) 찾아서 거기로 가라 | {}(로) 와
        | {}에 가까이 가 | {}한테 가자 | 나를 {}(로) 데려가 줘
        | 방 안에서 {}(를) 찾은 다음에 그 앞에 서 있어 | 천천히 {} 가까이 가서 기다려 주시겠어요?
        | {}(가) 보이면 바로 그쪽으로 가
        | 주변을 둘러보고 {}(를) 찾아 주십시오 | 지금 바로 {}(가) 놓인 자리로 출발해라 | {}에 닿기 전에 멈추도록 해
        | 부딪히지 않게 조심하면서 {}까지 가 볼까 | {}(가) 나올 때까지 계속 가다가 멈춰요 | {} 바로 앞까지 빨리 뛰어가
        | 어디에 있는지 모르겠지만 {}(를) 찾아봐 줄 수 있니 | {}(를) 목표로 삼고 이동을 시작합시다"""
    ),
    statements=frames("{} | 목표는 {}입니다 | 방에 {}(가) 있어, 거기로 가"),
    following=frames("{}(를) 따라가 | {}(를) 따라가세요 | {}(를) 쫓아가 | {} 뒤를 따라와 | {}(를) 추적해"),
    passing=frames(
        """{obstacle}(를) {side}으로 돌아서 | {obstacle}의 {side}으로 지나서 | {side}으로 가서 | {side} 길로
        | {obstacle}(를) {side}으로 피해서 | {side}으로 돌아 | {obstacle} {side}을 지나 | {side}으로 붙어서
        | {obstacle}에서 {side}으로 꺾어서 | {side} 경로를 통해 | {obstacle}(를) {side}으로 통과하고"""
    ),
    joins=frames("{passing} {going} | {passing}, {going} | 먼저 {passing} 그다음에 {going}"),
    courtesies=frames("{} | {} | {} | {}. | {}! | 로봇, {} | 이제 {} | 부탁해, {}"),
)
EVALUATION = Phrasebook(
    going=frames(
        """{}(로) 향하십시오 | {}에 다가가 줄래? | {} 곁에 정차해 | {}까지 전진하시오 | {}(를) 발견하면 그리로 움직여
        | {}에 도착할 때까지 달려 | {} 방향으로 나아가요"""
    ),
    statements=frames("네 목적지는 {}입니다"),
    following=frames("{}(를) 놓치지 말고 뒤쫓아 | {}에 계속 붙어 다녀"),
    passing=frames(
        """{obstacle}(를) {side}으로 우회해서 | {obstacle}의 {side}을 거쳐 | {side}으로 {obstacle}(를) 비켜 간 뒤
        | {obstacle} {side}으로 빠져나가서"""
    ),
    joins=frames("{passing} {going} | 우선 {passing} 이어서 {going}"),
    courtesies=frames("{} | {} | 자, {} | 미안하지만 {}"),
)

_AFTER_A_CONSONANT = {"로": "으로", "를": "을", "가": "이"}
_FINALS, _RIEUL = 28, 8


def _with_particle(found: re.Match[str]) -> str:
    """A syllable's code says how it ends. 로 also follows ㄹ."""
    syllable, particle = found.groups()
    final = (ord(syllable) - ord("가")) % _FINALS
    return syllable + (particle if not final or (final, particle) == (_RIEUL, "로") else _AFTER_A_CONSONANT[particle])


def phrase(book: Phrasebook, rng: Generator, named: Traits, side: Side | None, following: bool = False) -> str:
    noun = pick(rng, NAMES[named.kind] if named.kind else _ANY_THING)
    frame = pick(rng, book.following if following else book.going if side else book.going + book.statements)
    sentence = frame.format(f"{pick(rng, NAMES[named.colour])} {noun}" if named.colour else noun)
    if side:
        passing = pick(rng, book.passing).format(obstacle=pick(rng, _OBSTACLES), side=pick(rng, NAMES[side]))
        sentence = pick(rng, book.joins).format(going=sentence, passing=passing)
    return re.sub(r"(.)\((.)\)", _with_particle, pick(rng, book.courtesies).format(sentence))


def english_names(sentence: str) -> str:
    """The colours, kinds and sides that it mentions, for staging a room."""
    english = {korean: name for name, each in NAMES.items() for korean in each}
    words = "|".join(sorted(english, key=len, reverse=True))
    return " ".join(english[found] for found in re.findall(rf"\b({words})(?!과하|해)", sentence))
