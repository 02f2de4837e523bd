project('tbb', 'cpp', version: '2023.1.0', license: 'Apache-2.0', default_options: ['cpp_std=c++17'])

sources = files(
  'src/tbb/address_waiter.cpp',
  'src/tbb/allocator.cpp',
  'src/tbb/arena.cpp',
  'src/tbb/arena_slot.cpp',
  'src/tbb/concurrent_bounded_queue.cpp',
  'src/tbb/dynamic_link.cpp',
  'src/tbb/exception.cpp',
  'src/tbb/global_control.cpp',
  'src/tbb/governor.cpp',
  'src/tbb/itt_notify.cpp',
  'src/tbb/main.cpp',
  'src/tbb/market.cpp',
  'src/tbb/misc.cpp',
  'src/tbb/misc_ex.cpp',
  'src/tbb/observer_proxy.cpp',
  'src/tbb/parallel_pipeline.cpp',
  'src/tbb/private_server.cpp',
  'src/tbb/profiling.cpp',
  'src/tbb/queuing_rw_mutex.cpp',
  'src/tbb/rml_tbb.cpp',
  'src/tbb/rtm_mutex.cpp',
  'src/tbb/rtm_rw_mutex.cpp',
  'src/tbb/semaphore.cpp',
  'src/tbb/small_object_pool.cpp',
  'src/tbb/task.cpp',
  'src/tbb/task_dispatcher.cpp',
  'src/tbb/task_group_context.cpp',
  'src/tbb/tcm_adaptor.cpp',
  'src/tbb/thread_dispatcher.cpp',
  'src/tbb/thread_request_serializer.cpp',
  'src/tbb/threading_control.cpp',
  'src/tbb/version.cpp',
)

cpp = meson.get_compiler('cpp')
args = ['-D__TBB_BUILD', '-D__TBB_SKIP_DEPENDENCY_SIGNATURE_VERIFICATION=1']
# The scheduler reads objects after their destructors have run, and lets counters wrap.
args += cpp.get_supported_arguments('-flifetime-dse=1', '-fno-delete-null-pointer-checks', '-fwrapv')
# oneTBB checks at run time that the processor has these instructions.
args += cpp.get_supported_arguments('-mrtm', '-mwaitpkg')
if host_machine.system() == 'darwin'
  args += '-D_XOPEN_SOURCE'
endif

# Shared, as upstream asks: a process should have one scheduler.
tbb = shared_library(
  'tbb',
  sources,
  cpp_args: args,
  include_directories: 'include',
  dependencies: [dependency('threads'), dependency('dl')],
  soversion: 12,
  install: true,
  install_dir: get_option('libdir') / 'reel', # where it replaces no other copy
)
meson.override_dependency('tbb', declare_dependency(link_with: tbb, include_directories: 'include'))
