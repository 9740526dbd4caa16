"""The Ascend C calls, in order, for a configuration that meets every rule."""

from __future__ import annotations

from numerics.chips.ascend import ELEMENT_TYPES, RESULT_TYPES, Config, Placement, check

_TILING_TYPES = {
    "e4m3": "DT_FLOAT8_E4M3FN",
    "e5m2": "DT_FLOAT8_E5M2",
    "e2m1": "DT_FLOAT4_E2M1",
    "e1m2": "DT_FLOAT4_E1M2",
    "fp32": "DT_FLOAT",
    "fp16": "DT_FLOAT16",
    "bf16": "DT_BF16",
}
_IN_GM = "TPosition::GM, CubeFormat::ND"


def host_calls(config: Config) -> list[str]:
    """What the host does to get the tiling parameters."""
    _require_runnable(config)
    shape = f"{config.m}, {config.n}, {config.k}"
    lines = [
        "using namespace matmul_tiling;",
        "auto platform = platform_ascendc::PlatformAscendC(context->GetPlatformInfo());",
        "MatmulApiTiling tiler(platform);",
    ]
    for name, place in config.placements.items():
        element = {"A": config.a_type, "B": config.b_type}.get(name)
        typed = f"DataType::{_TILING_TYPES[element]}, " if element else ""
        lines.append(
            f"tiler.Set{_capital(name)}Type({_position(place.position)}, "
            f"CubeFormat::{place.layout}, {typed}{_flag(place.transposed)});"
        )
    lines += [
        f"tiler.Set{name}Type({_IN_GM}, DataType::{_TILING_TYPES[fmt]});"
        for name, fmt in (("C", config.c_type), ("Bias", config.bias_type))
        if fmt
    ]
    return [
        *lines,
        "tiler.SetMadType(MatrixMadType::MXMODE);",
        f"tiler.SetShape({shape});  // M, N, K",
        f"tiler.SetOrgShape({shape});",
        "tiler.SetBufferSpace(-1, -1, -1);  // all of L1, L0C and UB",
        f"tiler.EnableBias({_flag(config.bias_type is not None)});",
        "MatmulCustomTilingData data;",
        "if (tiler.GetTiling(data.cubeTilingData) == -1) return ge::GRAPH_FAILED;",
        "// Then serialise and save the tiling data.",
    ]


def kernel_calls(config: Config) -> list[str]:
    """What runs on the core."""
    _require_runnable(config)
    lines = [
        "using namespace AscendC;",
        _operand_type("AType", config.a_type, config.a, config.scale_a),
        _operand_type("BType", config.b_type, config.b, config.scale_b),
        f"using CType = MatmulType<{_IN_GM}, {RESULT_TYPES[config.c_type]}>;",
        f"using BiasType = MatmulType<{_IN_GM}, {RESULT_TYPES[config.bias_type or 'fp32']}>;",
        f"Matmul<AType, BType, CType, BiasType, CFG_{config.template.upper()},\n"
        "    MatmulCallBackFunc<nullptr, nullptr, nullptr>,\n"
        "    Impl::Detail::MatmulWithScalePolicy> mm;",
        "REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &tiling);",
    ]
    if config.temporary_bytes:
        lines.append(f"mm.SetLocalWorkspace(workspace);  // {config.temporary_bytes} bytes of UB")
    lines += [
        f"mm.SetTensor{_capital(name)}({place.position.lower()}{_capital(name)}, "
        f"{_flag(place.transposed)});"
        for name, place in config.placements.items()
    ]
    if config.bias_type:
        lines.append("mm.SetBias(gmBias);")
    return [
        *lines,
        "mm.IterateAll(gmC);  // or: while (mm.Iterate()) mm.GetTensorC(gmC);",
        "mm.End();",
    ]


def _operand_type(alias: str, element: str, data: Placement, scale: Placement) -> str:
    return (
        f"using {alias} = MatmulTypeWithScale<{_position(data.position)}, "
        f"{_position(scale.position)},\n"
        f"    CubeFormat::{data.layout}, {ELEMENT_TYPES[element]}, {_flag(data.transposed)}, "
        f"{_position(data.source)},\n"
        f"    CubeFormat::{scale.layout}, {_flag(scale.transposed)}, {_position(scale.source)}>;"
    )


def _require_runnable(config: Config) -> None:
    if fixes := [fix for rule in check(config) for fix in rule.fixes]:
        raise ValueError(f"This will not run on Ascend. {' '.join(fixes)}")


def _position(position: str) -> str:
    return f"TPosition::{'VECOUT' if position == 'UB' else position}"


def _capital(name: str) -> str:
    return name[0].upper() + name[1:]


def _flag(value: bool) -> str:
    return str(value).lower()
