"""What nvcc made of the kernels. It needs no GPU, only cuobjdump and nvdisasm."""

import os
import re
import subprocess

import pytest

INSTRUCTION = re.compile(r"^\s*/\*[0-9a-f]+\*/\s+(?:@!?U?P\d\s+)?([A-Z][\w.]*)", re.M)


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def kernels():
    """Each kernel's name, with the set of its instructions."""
    parts = re.split(r"Function : (\S+)", output_of("cuobjdump", "-sass", os.environ["KERNELS"]))[
        1:
    ]
    names = output_of("c++filt", input="\n".join(parts[::2])).splitlines()
    found = [
        (name.replace("sparsedist::", ""), set(INSTRUCTION.findall(code)))
        for name, code in zip(names, parts[1::2])
    ]
    assert len(found) > 150
    return found


def having(kernels, instruction):
    return [name for name, used in kernels if any(re.match(instruction, one) for one in used)]


def named(kernels, pattern):
    found = [(name, used) for name, used in kernels if re.search(pattern, name)]
    assert found, f"no kernel matches {pattern}"
    return found


def test_no_kernel_spills(kernels):
    # This is no spill: the cosine of a double reduces a large angle in a local array.
    (normal,) = having(kernels, r"(LDL|STL)\b")
    assert "initialize_normal(" in normal


PACKED = [
    r"pool_rows<\w+, 4>",
    r"pool_any_rows<\w+, 4>",
    r"sum_spilled_runs<\w+, 4>",
    r"update_rows<.{1,30}, 4>",
    "update_dense<",
    "clip_by_norm",
    "Attend(For|Back)ward<",
    *(
        f"{kernel}<.{{0,8}}Pack<"
        for kernel in "assign multiply multiply_add activate activate_backward drop_out Cells "
        "mask_and_sum_columns cross_backward Combine Spread relay staged_dots "
        "staged_dots_backward silu silu_backward".split()
    ),
]


@pytest.mark.parametrize("kernel", PACKED)
def test_rows_are_loaded_128_bits_at_a_time(kernels, kernel):
    packed = named(kernels, kernel)
    assert having(packed, r"LDG\.E\.128") == [name for name, _ in packed]


@pytest.mark.parametrize(
    "kernel", ["staged_dots", "staged_dots_backward", "AttendForward", "AttendBackward"]
)
def test_small_bf16_products_run_on_tensor_cores(kernels, kernel):
    staged = named(kernels, kernel + "<Bf16")
    assert having(staged, r"HMMA\.\d+\.F32\.BF16") == [name for name, _ in staged]


def test_no_counter_is_a_loop(kernels):
    assert having(named(kernels, "count_utility"), r"(RED|ATOM)\w*\.E\.ADD\.64")
    assert having(kernels, r"ATOM.*\.CAS(T|.*64)") == []
    # Every team kernel has a 32-bit one, in Kokkos's lock for scratch memory that none asks for.
    # A cache's kernels claim a row or a slot with one, and never try again.
    claims = r"TeamPolicy|want_rows|want_touched_rows|place_wanted_rows"
    assert all(re.search(claims, name) for name in having(kernels, r"ATOM.*\.CAS"))


def test_no_sum_depends_on_the_order_of_atomics(kernels):
    (only,) = having(kernels, r"(RED|ATOM)\w*\..*\.B?F(16|32|64)")
    assert "count_utility" in only  # whose terms are all 1
