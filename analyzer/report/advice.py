"""What to try next, for any verdict. The cause is read from the words of the result's reason."""

import re
from collections.abc import Iterable
from itertools import islice

from ..result import NOT_BUILT, Finding, Result, Verdict
from .cores import is_arm
from .hints import Hint, hint

# For each verdict the first match wins, and the last pattern matches any reason.
_BY_REASON = {
    Verdict.LEAK: {"": "Replay the witness to see where its two runs part."},
    Verdict.BALANCED: {
        "": "Equal times hide the path from a clock, but not from a power trace. To get `proven`, "
        "select by masks, and hide the masks from the optimiser.",
    },
    Verdict.SKIPPED: {
        f"^{NOT_BUILT}": "Choose a newer compiler, or leave --cc out to get one that can build it.",
        r"\bflash\b": "Choose an MCU with more flash (`avrleak mcus` lists them), build at -Os, "
        "or check a smaller part of the code.",
        "": "Choose an MCU with more memory (`avrleak mcus` lists them), declare smaller buffers, "
        "or check a smaller part of the code.",
    },
    Verdict.UNKNOWN: {
        r"^no pass: |puts no secret in": "Change the declaration or the build as the reason says.",
        r"may come back through": "No peripheral is simulated, so such a leak has no witness. If "
        "the bits that the code tests can hold the secret, select by a mask; if not, say so as the "
        "reason shows.",
        r"waits for a command": "Give the command in an example. If the code is a loop that serves "
        "one command after another, end the run after the first with --until.",
        r"whether or when a peripheral|may be given a secret": "Use peripherals and stubs at the "
        "same cycles for every secret, and give a stub no secret length or count.",
        r"may change the clock": "Move this write to a function that --setup runs, or replace the "
        "function that makes it with --stub.",
        r"outside the model|that the model knows|not for the EEPROM": "Replace the function that "
        "does this with --stub, or end the run before it with --until.",
        r"never returns|never leaves|for ever": "If it waits for an interrupt, replace the "
        "function that waits with --stub. If it is a main loop, end the run with --until.",
        r"^no proof: .*\(--max-cycles": "The runs that were tried end, but the prover finds no end "
        "to a loop. Give the input that it counts a range, if it is one, or raise --max-cycles.",
        r"--max-cycles": "If it is a main loop, end the run with --until; if it waits for an "
        "interrupt, use --stub. Raise --max-cycles if the call is this long, or else give the "
        "lengths and counts that it loops over a value, as in `uint8_t n = 16`.",
        r"store is not shown": "Mask the index, as in `table[i & 15]`, or give the input that it "
        "comes from a range, as in `secret uint8_t i in 0..15`.",
        r"target of a jump": "Give the function pointer or the index a value, or fill it in with "
        "--setup.",
        r"--max-forks": "Raise --max-forks, or check the function where it stopped in a call of "
        "its own.",
        r"stack pointer gets": "Give the array a fixed size, or the input that sizes it a range. "
        "Replace a function that switches stacks with --stub.",
        r"how much is drawn": "Draw and mark as many bytes for every secret, and keep "
        "AVRLEAK_BEGIN and AVRLEAK_END out of branches on secrets. If the amount may be known, "
        "declare it `public` or declassify it.",
        r"only some paths reach": "Put AVRLEAK_BEGIN and AVRLEAK_END where every run passes both.",
        r"mark's pointer or length": "Mark a buffer of a fixed place and length, or give the input "
        "that chooses them a value.",
        r"stay in one memory": "Mask the index, as in `table[i & 15]`, and keep the tables that a "
        "secret chooses among all in RAM or all in flash.",
        r"mapped flash unequally": "Load from flash before the branch, or select by a mask.",
        r"declared secret or public are run": "Give --secret-global and --public-global only "
        "bytes of flash that hold data.",
        r"whether the run halts": "Decide by a mask, and halt once the timed part is over. If the "
        "outcome may be known, say so with AVRLEAK_DECLASSIFY.",
        r"do not meet again": "Let both arms come back to one place, or end the run before they "
        "part with --until.",
        r"arms of unequal time": "No two inputs were found that part at this branch, and none are "
        "ruled out. Select by a mask, or if its outcome may be known, say so with "
        "AVRLEAK_DECLASSIFY. To decide it as it is, check its function in a call of its own, "
        "with what it tests as an input.",
        r"--solver-(seconds|steps|memory)": "Check the function where it stopped in a call of its "
        "own, or raise the budget that the reason names.",
        "": "Check the function where it stopped in a call of its own.",
    },
    Verdict.ERROR: {
        r"^\S+ (does not know the|has no -Oz|was built without a libgcc)": "Do as the reason says. "
        "Without --cc, each cell gets a compiler that can build it, if there is one.",
        r"^\S+ cannot compile": "Mend the first error. A missing header needs -I, a missing macro "
        "-D, and any other flag --cflags.",
        r"(name its part|choose one of .*) with --mcu$": "Choose the part as the reason says.",
        r"^(an example gives|stub |until: )": "Change the declaration as the reason says.",
        r"^\S+ cannot link.*(relocation truncated|out of range)": "A jump or an address in this "
        "build does not reach its target, as when a compiler unrolls a loop too far. Choose "
        "another level or compiler, or split the function.",
        r"^\S+ cannot link|defined neither": "Add the source or library that defines what is "
        "missing, and leave out one that defines a name twice.",
        r"prototype gives|parameters in the order|declared (as a buffer|with a result)": "Declare "
        "the function as this build has it; `avrleak init` drafts the prototype.",
        r"^wrong answer": "If the example is right, this build computes something else. On AVR an "
        "`int` has 16 bits, so look for shifts and products that overflow it.",
        r"engines disagree|internal error": "This is a defect in avrleak, not in your code. Please "
        "report it, with report.json and the sources.",
        r"past the end|before the start|past a buffer": "Declare the buffer as long as the code "
        "needs it, or give the index or length a range. If both are right, the code overruns it.",
        r"outside (memory|flash)": "Look for a pointer that nothing has set, or an index without a "
        "range. Pointers in globals need a --setup that fills them.",
        r"uses the ROM": "Check a function that does without the ROM, or link a copy of what it "
        "needs from there.",
        r"stack runs away": "Look for a recursion or an array whose size is an input, and give "
        "that input a value or a range.",
        r"lacks the instruction": "The code was built for another core. Give the --mcu that it was "
        "built for.",
        r"\b(died|killed)\b": "Run again with fewer --jobs, in case memory ran out.",
        "": "Mend what the reason names, and check again. `avrleak trace`, with the same "
        "arguments, shows one run; `avrleak doctor` tests the installation.",
    },
}
# On a Cortex-M0 these are tried first.
_BY_ARM_REASON = {
    Verdict.UNKNOWN: {
        r"chooses? an address in flash": "Compilers keep a table in flash if nothing writes it. "
        'To move it, drop `const` and add `__attribute__((section(".data.table")))`.',
        r"not shown to stay in RAM|memories whose times differ": "Mask the index, as in "
        "`table[i & 15]`, or give the input that it comes from a range, as in "
        "`secret uint8_t i in 0..15`.",
        r"runs from flash or reads it|when flash is run or read": "Select by a mask that is hidden "
        "from the optimiser. To keep the branch, run its function and all that it calls from RAM, "
        'with `__attribute__((section(".ramfunc"), noinline))`.',
        r"not settled to the cycle": "Select by a mask that is hidden from the optimiser, or let "
        "both arms make the same calls.",
        r"not shown to be aligned": "Index an array of the type that is read, or read bytes.",
        r"the code in RAM|change a function that runs from RAM": "Let the start-up code copy the "
        "function's section, and nothing write it afterwards. Code in RAM is known by its symbols, "
        "so check the ELF in place of a HEX file or a stripped one.",
        r"in no memory that the model has|that is not modelled": "Replace the function that does "
        "this with --stub, or end the run before it with --until.",
    },
    Verdict.ERROR: {
        r"^wrong answer": "If the example is right, this build computes something else. Here a "
        "`char` is unsigned, a `long` has 32 bits, and an enum may have fewer.",
        r"is not aligned": "Look for a cast of a byte pointer to a wider type. Read such a word "
        "with `memcpy`, or declare the buffer with the wider type.",
        r"has bit 0 clear": "Look for a function pointer that nothing has set. In assembly, mark "
        "each function with `.thumb_func`.",
        r"lacks the instruction": "The code was built for a larger core. Compile all of it, its "
        "libraries too, with -mcpu=cortex-m0 -mthumb.",
        r"reserved opcode 0xde": "Compilers put this trap where a path has undefined behaviour, "
        "and for `__builtin_trap`. Give the inputs that lead there a range.",
    },
}


def advice(result: Result, findings: Iterable[Finding]) -> list[Hint]:
    """For these findings of the result. A proof needs none."""
    on_arm = is_arm(result)
    hints = (hint(finding, on_arm) for finding in findings if result.verdict is Verdict.LEAK)
    tables = (_BY_ARM_REASON, _BY_REASON) if on_arm else (_BY_REASON,)
    choices = (choice for table in tables for choice in table.get(result.verdict, {}).items())
    fitting = (Hint(text) for words, text in choices if re.search(words, result.reason))
    return list(dict.fromkeys(hints)) or list(islice(fitting, 1))
