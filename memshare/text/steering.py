"""Recognise a prompt that only steers the running conversation, such as "yes, commit that", and names no subject."""

import re

from memshare.text.terms import simplified, terms

_STEERING = frozenset(
    terms(
        """yeah yep yup nope nah sure fine good great nice cool perfect awesome thanks thank thx sorry right wrong
        correct exactly agree agreed sounds looks lgtm makes sense go ahead proceed continue carry keep going next now
        wait stop hold never mind nevermind try retry run rerun redo undo revert apply fix commit push ship merge pr
        open create change changes one two three first second third last option step rest way thing things stuff work
        works worked working still instead actually maybe well hmm oh ah hi hello hey think like want need see look
        check take use leave skip finish back everything anything something else b c
        sí si vale sigue adelante continúa continua continuar gracias por favor sim pode obrigado oui ouais vas
        continuez merci accord il te vous plaît ja nein mach weiter bitte danke sì vai avanti grazie evet devam et tamam
        tiếp tục đi
        да нет давай дальше продолжай продолжи пожалуйста спасибо хорошо हाँ हां आगे बढ़ो जारी रखें रखो ठीक है نعم تابع شكرا"""
    )
)
_STEERING_CHINESE = re.compile(
    "好的|可以|继续|提交|推送|合并|代码|谢谢|问题|不对|不行|不用|等等|一下|看看|试试|重试|运行|执行|开始|停止|撤销|回去|这样|那样|"
    "这么|那么|第.个|第.种|方案|下一步|一次|然后|帮我|没有|明白|知道|收到|同意|修改|还是|你好|按照|就是|"
    "[好行对是嗯哦啊呀吧吗呢了的就再先都也请你我这那个做改跑来去办把并用没说按不]"
)
_STEERING_ELSEWHERE = re.compile(
    "はい|いいえ|うん|続け(?:て|る)|進めて|やって|それで|もう一度|ください|下さい|お願いします|ありがとう(?:ございます)?|どうぞ|了解です"
    "|계속|진행|주세요|해줘|좋아요|감사합니다|고마워|[네응예해]|ต่อ(?:ไป|เลย)?|ทำ|ใช่|ครับ|ค่ะ|ขอบคุณ"
)


# "Review the changes in this branch" is like a hundred old requests, and about none of them.
_CHORES = frozenset(
    terms(
        """review branch diff conflict rebase main master onto comment address pull request current state latest local
        uncommitted staged description short give resolve update again quick thorough sure feedback new meaningful"""
    )
)
_PUBLISHING = frozenset(terms("commit push ship merge pr 提交 推送 合并"))


def only_steers(text: str) -> bool:
    return not _other_terms(text)


def only_carries_on(text: str) -> bool:
    """Return whether a prompt only steers, and asks for nothing that a user may have a rule about."""
    return only_steers(text) and _PUBLISHING.isdisjoint(terms(text))


def names_no_subject(text: str) -> bool:
    """Return whether a prompt only steers, or asks for a chore that could be about anything."""
    return not re.search(r"#\d", text) and not subject_terms(text)


def subject_terms(text: str) -> set[str]:
    return set(_other_terms(text)) - _CHORES


def _other_terms(text: str) -> list[str]:
    rest = terms(_STEERING_CHINESE.sub(" ", simplified(_STEERING_ELSEWHERE.sub(" ", text))))
    return [term for term in rest if term not in _STEERING and not (term.isdigit() and len(term) < 3)]
