# Each of two units is compiled once, as a plugin would be, and they are then joined in every way. Without inlining,
# the linker has the most functions to choose between.
unit_options = {
  'dependencies': [reel_header_only_dep, catch2_dep],
  'gnu_symbol_visibility': 'inlineshidden',
  'override_options': ['optimization=0'],
  'pic': true,
  'build_by_default': false,
}
baseline = host_machine.cpu_family() == 'x86_64' ? ['-march=x86-64'] : []
own = static_library('own_unit', 'two_units.cpp', kwargs: unit_options).extract_objects('two_units.cpp')
other = static_library('other_unit', 'other_unit.cpp', cpp_args: baseline, kwargs: unit_options).extract_objects('other_unit.cpp')
other_library = shared_library('other', objects: other, dependencies: reel_header_only_dep)
open_other = static_library('open_other', 'open_other.cpp', kwargs: unit_options).extract_objects('open_other.cpp')

joinings = {
  'own-first': {'objects': [own, other]},
  'other-first': {'objects': [other, own]},
  'shared': {'objects': own, 'link_with': other_library},
  'plugin': {'objects': [own, open_other], 'export_dynamic': true},
  'plugin-apart': {'objects': [own, open_other]},
}
with_plugin = {'env': {'REEL_OTHER_UNIT': other_library.full_path()}, 'depends': other_library}
foreach name, joining : joinings
  program = executable(name, dependencies: [reel_header_only_dep, catch2_dep], kwargs: joining)
  test('header-only-' + name, program, args: name == 'plugin-apart' ? '[apart]' : [], kwargs: with_plugin)
endforeach

# Only g++ has the loader unite the variables of plugins that do not see each other.
cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and host_machine.system() == 'linux'
  own_plugin = shared_module('own', objects: [own, open_other], dependencies: [reel_header_only_dep, catch2_dep])
  host = executable('plugin-host', 'plugin_host.cpp', dependencies: dependency('dl'))
  test('header-only-two-plugins', host, args: own_plugin, kwargs: with_plugin)
endif

test(
  'fast-maths-refused',
  find_program('python3'),
  args: [files('check_fast_maths.py'), meson.project_source_root() / 'include', cpp.get_id(), cpp.cmd_array()],
)
