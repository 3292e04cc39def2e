"""The verb that lists what is installed."""

from glmselect.cli.arguments import Verbs, verb


def add_verbs(verbs: Verbs) -> None:
    verb(verbs, "plugins", _plugins, "List every component, with its options.")


def _plugins() -> None:
    from glmselect.contracts.hookspecs import KINDS
    from glmselect.host.registry import BUILTIN, registry

    found = registry()
    for hook, base in KINDS.items():
        print(hook.removeprefix("glmselect_").capitalize())
        for name, (plugin, component) in found.names(base.kind).items():
            origin = "" if plugin == BUILTIN else f" [from {plugin}]"
            default = " [the default]" if name == found.defaults.get(base.kind) else ""
            print(f"  {name:<18} {component.summary()}{origin}{default}")
            for option in component.options():
                print(f"  {'':<18}   {option.name}={option.default!r}: {option.help}".rstrip(": "))
        print()
    print("Plugins:", ", ".join(f"{name} {version}" for name, version in found.versions.items()))
    for problem in found.problems:
        print(problem)
