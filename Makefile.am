DEFINES = -D_GNU_SOURCE -DDOCDIR='"$(docdir)"' -DPKGLIBDIR='"$(pkglibdir)"'
AM_CPPFLAGS = $(DEFINES) \
	$(REQUIRED_CFLAGS) $(LZMA_CFLAGS) $(ZSTD_CFLAGS) $(DEBUGINFOD_CFLAGS) \
	$(LIBDEFLATE_CFLAGS) $(CAPSTONE_CFLAGS) $(CURL_CFLAGS) $(MICROHTTPD_CFLAGS) $(TRACEFS_CFLAGS)
WARNINGS = -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings
AM_CFLAGS = $(WARNINGS) $(WERROR) -pthread $(EXTRA_CFLAGS)
ARFLAGS = cr
LDADD = libsprof.a $(REQUIRED_LIBS) $(LIBDEFLATE_LIBS) $(LZMA_LIBS) $(ZSTD_LIBS) -lm

bin_PROGRAMS = sprof
noinst_LIBRARIES = libsprof.a

sprof_SOURCES = \
	cli/cmd_agent.c \
	cli/cmd_annotate.c \
	cli/cmd_compare.c \
	cli/cmd_convert.c \
	cli/cmd_diff.c \
	cli/cmd_dump.c \
	cli/cmd_info.c \
	cli/cmd_list.c \
	cli/cmd_record.c \
	cli/cmd_report.c \
	cli/cmd_serve.c \
	cli/cmd_top.c \
	cli/commands.h \
	cli/main.c \
	cli/live/glance.c cli/live/glance.h \
	cli/live/history.c cli/live/history.h \
	cli/live/live_options.c cli/live/live_options.h \
	cli/live/pipeline.c cli/live/pipeline.h \
	cli/live/repetition.c cli/live/repetition.h \
	cli/live/routes.c cli/live/routes.h \
	cli/options/completion.c \
	cli/options/describe.h \
	cli/options/effects.c cli/options/effects.h \
	cli/options/idle_options.c cli/options/idle_options.h \
	cli/options/manual.c \
	cli/options/options.c cli/options/options.h \
	cli/options/reading.c cli/options/reading.h \
	cli/options/sampling.c cli/options/sampling.h \
	cli/options/table_options.c cli/options/table_options.h \
	cli/options/values.c cli/options/values.h \
	cli/output/caller.c cli/output/caller.h \
	cli/output/destination.c cli/output/destination.h \
	cli/output/last_resort.c cli/output/last_resort.h \
	cli/output/messages.c cli/output/messages.h \
	cli/output/progress.c cli/output/progress.h \
	cli/show/browse.c cli/show/browse.h \
	cli/show/comparison.c cli/show/comparison.h \
	cli/show/export.c cli/show/export.h

libsprof_a_SOURCES = \
	format/eh_frame.c format/eh_frame.h \
	format/arch/aarch64.c format/arch/aarch64.h \
	format/arch/aarch64_decode.c \
	format/arch/aarch64_syscalls.h \
	format/arch/arch.c format/arch/arch.h \
	format/arch/arch_table.c \
	format/arch/instruction.h \
	format/arch/native.h \
	format/arch/stack_switch.h \
	format/arch/x86_64.c format/arch/x86_64.h \
	format/arch/x86_64_decode.c \
	format/arch/x86_64_syscalls.h \
	format/base/alloc.c format/base/alloc.h \
	format/base/arena.c format/base/arena.h \
	format/base/buf.c format/base/buf.h \
	format/base/clock.h \
	format/base/compress.c format/base/compress.h \
	format/base/cursor.h \
	format/base/error.c format/base/error.h \
	format/base/file.c format/base/file.h \
	format/base/file_map.c format/base/file_map.h \
	format/base/idmap.c format/base/idmap.h \
	format/base/input.c format/base/input.h \
	format/base/json.c format/base/json.h \
	format/base/library.h \
	format/base/macros.h \
	format/base/outfile.c format/base/outfile.h \
	format/base/output.c format/base/output.h \
	format/base/path.c format/base/path.h \
	format/base/pool.c format/base/pool.h \
	format/base/protobuf.h \
	format/base/shared_path.c format/base/shared_path.h \
	format/base/spelling.c format/base/spelling.h \
	format/base/strtab.c format/base/strtab.h \
	format/base/text.c format/base/text.h \
	format/base/units.c format/base/units.h \
	format/base/vec.c format/base/vec.h \
	format/event/attribute.c format/event/attribute.h \
	format/event/build_id.c format/event/build_id.h \
	format/event/chunker.c format/event/chunker.h \
	format/event/container.c format/event/container.h \
	format/event/event.c format/event/event.h \
	format/event/event_copy.c format/event/event_copy.h \
	format/event/file_identity.c format/event/file_identity.h \
	format/event/labels.c format/event/labels.h \
	format/event/language.c format/event/language.h \
	format/event/reader.c format/event/reader.h \
	format/event/script.c format/event/script.h \
	format/event/source.h \
	format/event/wait_keys.h \
	format/event/writer.c format/event/writer.h \
	format/event/codec/attribute_codec.c format/event/codec/attribute_codec.h \
	format/event/codec/event_codec.c format/event/codec/event_codec.h \
	format/event/codec/sample_codec.c format/event/codec/sample_codec.h \
	format/event/codec/script_delta.c format/event/codec/script_delta.h \
	format/event/codec/stack_delta.c format/event/codec/stack_delta.h \
	format/event/codec/stack_image.c format/event/codec/stack_image.h \
	format/event/codec/start_codec.c format/event/codec/start_codec.h \
	format/exchange/firefox.c format/exchange/firefox.h \
	format/exchange/folded_read.c format/exchange/folded_read.h \
	format/exchange/perf_script.c format/exchange/perf_script.h \
	format/exchange/pprof.h \
	format/exchange/pprof_fields.h \
	format/exchange/pprof_read.c \
	format/exchange/pprof_write.c \
	format/exchange/speedscope.c format/exchange/speedscope.h \
	format/exchange/text_lines.c format/exchange/text_lines.h \
	format/exchange/unread_formats.c format/exchange/unread_formats.h \
	format/perf/data_header.c format/perf/data_header.h \
	format/perf/data_records.c format/perf/data_records.h \
	format/perf/deferred_chains.c format/perf/deferred_chains.h \
	format/perf/jit_files.c format/perf/jit_files.h \
	format/perf/kept_record.h \
	format/perf/newer_flags.h \
	format/perf/readings.c format/perf/readings.h \
	format/perf/ring_record.c format/perf/ring_record.h \
	format/profile/advice.h \
	format/profile/attributes.c format/profile/attributes.h \
	format/profile/cgroup_path.c format/profile/cgroup_path.h \
	format/profile/events.c format/profile/events.h \
	format/profile/frame_category.c format/profile/frame_category.h \
	format/profile/frame_name.c format/profile/frame_name.h \
	format/profile/heap.c format/profile/heap.h \
	format/profile/linkage.h \
	format/profile/packed.h \
	format/profile/packed_read.c \
	format/profile/packed_records.h \
	format/profile/packed_write.c \
	format/profile/processes.c format/profile/processes.h \
	format/profile/profile.c format/profile/profile.h \
	format/profile/quality.h \
	format/profile/service_labels.c format/profile/service_labels.h \
	format/profile/source_values.c format/profile/source_values.h \
	format/profile/stack_copier.c format/profile/stack_copier.h \
	format/profile/timeline.c format/profile/timeline.h \
	format/profile/values.c format/profile/values.h \
	symbol/declaration.c symbol/declaration.h \
	symbol/disasm.c symbol/disasm.h \
	symbol/kallsyms.c symbol/kallsyms.h \
	symbol/symbolizer.c symbol/symbolizer.h \
	symbol/dwarf/code_match.c symbol/dwarf/code_match.h \
	symbol/dwarf/debug_units.c symbol/dwarf/debug_units.h \
	symbol/dwarf/die_names.c symbol/dwarf/die_names.h \
	symbol/dwarf/dwarf_file.c symbol/dwarf/dwarf_file.h \
	symbol/dwarf/inlines.c symbol/dwarf/inlines.h \
	symbol/dwarf/line_table.c symbol/dwarf/line_table.h \
	symbol/dwarf/unit_files.c symbol/dwarf/unit_files.h \
	symbol/elf/demangle.c symbol/elf/demangle.h \
	symbol/elf/demangle_d.c symbol/elf/demangle_d.h \
	symbol/elf/demangle_ocaml.c symbol/elf/demangle_ocaml.h \
	symbol/elf/elf_digests.c symbol/elf/elf_digests.h \
	symbol/elf/elf_file.c symbol/elf/elf_file.h \
	symbol/elf/elf_lookup.c symbol/elf/elf_lookup.h \
	symbol/elf/elf_symbols.c symbol/elf/elf_symbols.h \
	symbol/elf/go_table.c symbol/elf/go_table.h \
	symbol/elf/implied_sections.c symbol/elf/implied_sections.h \
	symbol/elf/labels.c symbol/elf/labels.h \
	symbol/elf/libiberty.h \
	symbol/elf/local_symbols.c symbol/elf/local_symbols.h \
	symbol/elf/plt.c symbol/elf/plt.h \
	symbol/elf/symtab.c symbol/elf/symtab.h \
	symbol/elf/unwind_ranges.c symbol/elf/unwind_ranges.h \
	symbol/find/cache_directory.c symbol/find/cache_directory.h \
	symbol/find/debug_copies.c symbol/find/debug_copies.h \
	symbol/find/download.c symbol/find/download.h \
	symbol/find/file_trail.c symbol/find/file_trail.h \
	symbol/find/locate.c symbol/find/locate.h \
	symbol/find/match.c symbol/find/match.h \
	symbol/find/search.h \
	symbol/find/store.c symbol/find/store.h \
	symbol/module/address_spaces.c symbol/module/address_spaces.h \
	symbol/module/maps.c symbol/module/maps.h \
	symbol/module/module.c symbol/module/module.h \
	symbol/runtime/go.c symbol/runtime/go.h \
	symbol/runtime/hotspot.c symbol/runtime/hotspot.h \
	symbol/runtime/otel.c symbol/runtime/otel.h \
	symbol/runtime/own_code.c symbol/runtime/own_code.h \
	symbol/runtime/php.c \
	symbol/runtime/python.c \
	symbol/runtime/python_greenlet.c symbol/runtime/python_greenlet.h \
	symbol/runtime/python_methods.c symbol/runtime/python_methods.h \
	symbol/runtime/ruby.c \
	symbol/runtime/runtime.c symbol/runtime/runtime.h \
	symbol/runtime/unread.c \
	symbol/runtime/v8.c symbol/runtime/v8.h \
	unwind/aarch64.c unwind/aarch64.h \
	unwind/bridges.c \
	unwind/cfi.c unwind/cfi.h \
	unwind/code_map.h \
	unwind/cpu.h \
	unwind/cpu_table.c \
	unwind/expr.c unwind/expr.h \
	unwind/flow.c unwind/flow.h \
	unwind/frame_state.h \
	unwind/missing_link.c \
	unwind/rule.c unwind/rule.h \
	unwind/search.c \
	unwind/simple_cfi.c unwind/simple_cfi.h \
	unwind/step.c \
	unwind/switches.c \
	unwind/walk.c unwind/walk.h \
	unwind/walk_result.h \
	unwind/walker.h \
	unwind/x86_64.c unwind/x86_64.h \
	record/gate.c record/gate.h \
	record/recorder.c record/recorder.h \
	record/recording_file.c record/recording_file.h \
	record/samplers.c record/samplers.h \
	record/session.c record/session.h \
	record/steering.c record/steering.h \
	record/capture/capture.c record/capture/capture.h \
	record/capture/event_queue.c record/capture/event_queue.h \
	record/capture/feed.c record/capture/feed.h \
	record/capture/process_watch.c record/capture/process_watch.h \
	record/capture/sampler.h \
	record/capture/snapshot.c record/capture/snapshot.h \
	record/capture/switch_record.h \
	record/events/catalog.c record/events/catalog.h \
	record/events/event_list.c record/events/event_list.h \
	record/events/event_spec.c record/events/event_spec.h \
	record/events/event_syntax.c record/events/event_syntax.h \
	record/events/functions.c record/events/functions.h \
	record/events/pfm.c record/events/pfm.h \
	record/events/pmu.c record/events/pmu.h \
	record/events/probes.c record/events/probes.h \
	record/events/tracepoints.c record/events/tracepoints.h \
	record/heap/blind_spots.c record/heap/blind_spots.h \
	record/heap/channel_reader.c record/heap/channel_reader.h \
	record/heap/heap_sampler.c record/heap/heap_sampler.h \
	record/host/aarch64.c \
	record/host/host.h \
	record/host/none.c \
	record/host/scheduling.c record/host/scheduling.h \
	record/host/x86_64.c \
	record/perf/attributes.c record/perf/attributes.h \
	record/perf/counters.c record/perf/counters.h \
	record/perf/coverage.c record/perf/coverage.h \
	record/perf/covering.c \
	record/perf/cpu_counters.c record/perf/cpu_counters.h \
	record/perf/cpu_list.c record/perf/cpu_list.h \
	record/perf/cpu_reader.c record/perf/cpu_reader.h \
	record/perf/cpus.c record/perf/cpus.h \
	record/perf/hold_policy.c record/perf/hold_policy.h \
	record/perf/late_reads.c record/perf/late_reads.h \
	record/perf/newborns.c record/perf/newborns.h \
	record/perf/peek/switch_peek.c record/perf/peek/switch_peek.h \
	record/perf/perf_sampler.c record/perf/perf_sampler.h \
	record/perf/perf_state.h \
	record/perf/ring.c record/perf/ring.h \
	record/perf/sideband.c \
	record/perf/thread_counters.c record/perf/thread_counters.h \
	record/perf/triggers/breakpoints.c record/perf/triggers/breakpoints.h \
	record/perf/triggers/call_state.h \
	record/perf/triggers/calls.c record/perf/triggers/calls.h \
	record/perf/triggers/tallies.c record/perf/triggers/tallies.h \
	record/perf/triggers/triggers.c record/perf/triggers/triggers.h \
	record/perf/wakeup_mode.c record/perf/wakeup_mode.h \
	record/poll/causes/causes.c record/poll/causes/causes.h \
	record/poll/causes/channels.c record/poll/causes/channels.h \
	record/poll/causes/futexes.c \
	record/poll/causes/wait_cause.c record/poll/causes/wait_cause.h \
	record/poll/look.h \
	record/poll/pace.c record/poll/pace.h \
	record/poll/poller.c record/poll/poller.h \
	record/poll/probe.c record/poll/probe.h \
	record/poll/task_sampler.c record/poll/task_sampler.h \
	record/poll/wait_bounds.c record/poll/wait_bounds.h \
	record/poll/wait_ledger.c record/poll/wait_ledger.h \
	record/poll/wait_places.c record/poll/wait_places.h \
	record/poll/wait_sampler.c record/poll/wait_sampler.h \
	record/poll/waits.c record/poll/waits.h \
	record/poll/watched.h \
	record/proc/archive.c record/proc/archive.h \
	record/proc/binaries.c record/proc/binaries.h \
	record/proc/cpu_times.c record/proc/cpu_times.h \
	record/proc/file_versions.c record/proc/file_versions.h \
	record/proc/forks.c record/proc/forks.h \
	record/proc/memory.c record/proc/memory.h \
	record/proc/memory_map.c record/proc/memory_map.h \
	record/proc/moved_code.c record/proc/moved_code.h \
	record/proc/process_facts.c record/proc/process_facts.h \
	record/proc/procfs.c record/proc/procfs.h \
	record/proc/queue_watch.c record/proc/queue_watch.h \
	record/proc/time_namespace.c record/proc/time_namespace.h \
	record/ptrace/code_area.c record/ptrace/code_area.h \
	record/ptrace/discovery.c record/ptrace/discovery.h \
	record/ptrace/followed_tasks.c record/ptrace/followed_tasks.h \
	record/ptrace/map_watch.c record/ptrace/map_watch.h \
	record/ptrace/ptrace_sampler.c record/ptrace/ptrace_sampler.h \
	record/ptrace/ptrace_stops.c record/ptrace/ptrace_stops.h \
	record/ptrace/stop_weight.c record/ptrace/stop_weight.h \
	record/ptrace/transfers.c record/ptrace/transfers.h \
	record/runtime/code_cache.c record/runtime/code_cache.h \
	record/runtime/label_limits.c record/runtime/label_limits.h \
	record/runtime/launchers.c record/runtime/launchers.h \
	record/runtime/remote.c record/runtime/remote.h \
	record/runtime/runtime_ops.h \
	record/runtime/runtime_reader.c record/runtime/runtime_reader.h \
	record/runtime/runtimes.c record/runtime/runtimes.h \
	record/runtime/script_functions.c record/runtime/script_functions.h \
	record/runtime/script_walk.c record/runtime/script_walk.h \
	record/runtime/task_list.c record/runtime/task_list.h \
	record/runtime/task_reader.c record/runtime/task_reader.h \
	record/runtime/unread.c record/runtime/unread.h \
	record/runtime/go/go.c record/runtime/go/go.h \
	record/runtime/go/goroutines.c record/runtime/go/goroutines.h \
	record/runtime/go/pprof_labels.c record/runtime/go/pprof_labels.h \
	record/runtime/hotspot/hotspot.c record/runtime/hotspot/hotspot.h \
	record/runtime/hotspot/hotspot_code.c record/runtime/hotspot/hotspot_code.h \
	record/runtime/hotspot/hotspot_layout.c record/runtime/hotspot/hotspot_layout.h \
	record/runtime/hotspot/hotspot_methods.c record/runtime/hotspot/hotspot_methods.h \
	record/runtime/hotspot/hotspot_threads.c record/runtime/hotspot/hotspot_threads.h \
	record/runtime/hotspot/java_names.c record/runtime/hotspot/java_names.h \
	record/runtime/otel/process_context.c record/runtime/otel/process_context.h \
	record/runtime/otel/thread_context.c record/runtime/otel/thread_context.h \
	record/runtime/otel/thread_locals.c record/runtime/otel/thread_locals.h \
	record/runtime/php/php.c record/runtime/php/php.h \
	record/runtime/php/php_layout.c record/runtime/php/php_layout.h \
	record/runtime/python/asyncio.c record/runtime/python/asyncio.h \
	record/runtime/python/coroutines.c record/runtime/python/coroutines.h \
	record/runtime/python/greenlets.c record/runtime/python/greenlets.h \
	record/runtime/python/python.c record/runtime/python/python.h \
	record/runtime/python/python_frames.c record/runtime/python/python_frames.h \
	record/runtime/python/python_kinds.c record/runtime/python/python_kinds.h \
	record/runtime/python/python_layout.c record/runtime/python/python_layout.h \
	record/runtime/python/python_lines.c record/runtime/python/python_lines.h \
	record/runtime/python/python_lock.c record/runtime/python/python_lock.h \
	record/runtime/python/python_mentions.c record/runtime/python/python_mentions.h \
	record/runtime/python/python_objects.c record/runtime/python/python_objects.h \
	record/runtime/python/python_schedulers.c record/runtime/python/python_schedulers.h \
	record/runtime/python/python_threads.c record/runtime/python/python_threads.h \
	record/runtime/python/python_variables.c record/runtime/python/python_variables.h \
	record/runtime/ruby/ruby.c record/runtime/ruby/ruby.h \
	record/runtime/ruby/ruby_code.c record/runtime/ruby/ruby_code.h \
	record/runtime/ruby/ruby_context.c record/runtime/ruby/ruby_context.h \
	record/runtime/ruby/ruby_layout.c record/runtime/ruby/ruby_layout.h \
	record/runtime/ruby/ruby_lock.c record/runtime/ruby/ruby_lock.h \
	record/runtime/ruby/ruby_objects.c record/runtime/ruby/ruby_objects.h \
	record/runtime/v8/js_source.c record/runtime/v8/js_source.h \
	record/runtime/v8/v8.c record/runtime/v8/v8.h \
	record/runtime/v8/v8_code.c record/runtime/v8/v8_code.h \
	record/runtime/v8/v8_exits.c record/runtime/v8/v8_exits.h \
	record/runtime/v8/v8_functions.c record/runtime/v8/v8_functions.h \
	record/runtime/v8/v8_layout.c record/runtime/v8/v8_layout.h \
	record/runtime/v8/v8_objects.c record/runtime/v8/v8_objects.h \
	record/stack/leaf_frames.c record/stack/leaf_frames.h \
	record/stack/own_stack.c record/stack/own_stack.h \
	record/stack/stack_bounds.c record/stack/stack_bounds.h \
	record/stack/stack_links.c record/stack/stack_links.h \
	record/stack/stack_mirror.c record/stack/stack_mirror.h \
	record/stack/stack_reader.c record/stack/stack_reader.h \
	record/stack/stack_span.h \
	record/stream/encoder.c record/stream/encoder.h \
	record/stream/enricher.c record/stream/enricher.h \
	record/stream/jit_watch.c record/stream/jit_watch.h \
	record/stream/kernel_names.c record/stream/kernel_names.h \
	record/stream/move_watch.c record/stream/move_watch.h \
	record/stream/store_copier.c record/stream/store_copier.h \
	record/target/cgroup.c record/target/cgroup.h \
	record/target/command.c record/target/command.h \
	record/target/ports/control.c record/target/ports/control.h \
	record/target/denial.c record/target/denial.h \
	record/target/description.c record/target/description.h \
	record/target/family.c record/target/family.h \
	record/target/ports/heap_library.c record/target/ports/heap_library.h \
	record/target/ports/heap_port.c record/target/ports/heap_port.h \
	record/target/jit_flags.c record/target/jit_flags.h \
	record/target/job_control.c record/target/job_control.h \
	record/target/orphans.c record/target/orphans.h \
	record/target/ports/region_port.c record/target/ports/region_port.h \
	record/target/roster.c record/target/roster.h \
	record/target/run_as.c record/target/run_as.h \
	record/target/scope.h \
	record/target/signal_witness.c record/target/signal_witness.h \
	record/target/signals.c record/target/signals.h \
	record/target/slow_start.c record/target/slow_start.h \
	record/target/target.c record/target/target.h \
	report/flame/assets.c report/flame/assets.h \
	report/flame/html.c report/flame/html.h \
	report/flame/layout.c report/flame/layout.h \
	report/flame/page_samples.c report/flame/page_samples.h \
	report/flame/svg.c report/flame/svg.h \
	report/listing/jump_arrows.c report/listing/jump_arrows.h \
	report/listing/list_assembly.c \
	report/listing/list_source.c \
	report/listing/listing.c report/listing/listing.h \
	report/listing/source_file.c report/listing/source_file.h \
	report/load/load.c report/load/load.h \
	report/load/perf_choice.c report/load/perf_choice.h \
	report/load/perf_host.c report/load/perf_host.h \
	report/load/perf_import.c report/load/perf_import.h \
	report/load/profile_cache.c report/load/profile_cache.h \
	report/load/window_folder.c report/load/window_folder.h \
	report/net/http_client.c report/net/http_client.h \
	report/net/http_server.c report/net/http_server.h \
	report/net/labels.c report/net/labels.h \
	report/net/pusher.c report/net/pusher.h \
	report/net/pyroscope.c report/net/pyroscope.h \
	report/net/series.c report/net/series.h \
	report/query/calltree.c report/query/calltree.h \
	report/query/costs.c report/query/costs.h \
	report/query/diff.c report/query/diff.h \
	report/query/find_function.c report/query/find_function.h \
	report/query/frame_choice.c report/query/frame_choice.h \
	report/query/levels.c report/query/levels.h \
	report/query/line_costs.c report/query/line_costs.h \
	report/query/merge.c report/query/merge.h \
	report/query/other_events.c report/query/other_events.h \
	report/query/pattern.c report/query/pattern.h \
	report/query/runs.c report/query/runs.h \
	report/query/selection.c report/query/selection.h \
	report/query/short_name.c report/query/short_name.h \
	report/query/tally.h \
	report/query/time_range.c report/query/time_range.h \
	report/query/wait_summary.c report/query/wait_summary.h \
	report/query/identity/counterparts.c report/query/identity/counterparts.h \
	report/query/identity/file_labels.c report/query/identity/file_labels.h \
	report/query/identity/identity.c report/query/identity/identity.h \
	report/query/identity/jit_names.c report/query/identity/jit_names.h \
	report/query/identity/moved_files.c report/query/identity/moved_files.h \
	report/query/identity/namesakes.c report/query/identity/namesakes.h \
	report/query/identity/other_names.c report/query/identity/other_names.h \
	report/query/mine/own_costs.c report/query/mine/own_costs.h \
	report/query/mine/packages.c report/query/mine/packages.h \
	report/query/mine/runs_of_others.h \
	report/query/owners/grouping.c report/query/owners/grouping.h \
	report/query/owners/labels.c report/query/owners/labels.h \
	report/query/owners/owner_costs.c report/query/owners/owner_costs.h \
	report/query/owners/short_commands.c report/query/owners/short_commands.h \
	report/query/owners/task_tree.c report/query/owners/task_tree.h \
	report/query/owners/titles.c report/query/owners/titles.h \
	report/query/waits/answers.c report/query/waits/answers.h \
	report/query/waits/blame.c \
	report/query/waits/critical_path.c \
	report/query/waits/culprits.c report/query/waits/culprits.h \
	report/query/waits/dump.c report/query/waits/dump.h \
	report/query/waits/idling.c report/query/waits/idling.h \
	report/query/waits/tasks.c report/query/waits/tasks.h \
	report/query/waits/timeline.c report/query/waits/timeline.h \
	report/query/waits/tracing.h \
	report/resolve/advice.c report/resolve/advice.h \
	report/resolve/interleave.c report/resolve/interleave.h \
	report/resolve/jit_table.c report/resolve/jit_table.h \
	report/resolve/live_processes.c report/resolve/live_processes.h \
	report/resolve/naming.c report/resolve/naming.h \
	report/resolve/resolver.c report/resolve/resolver.h \
	report/resolve/sites.c report/resolve/sites.h \
	report/resolve/split_parts.c report/resolve/split_parts.h \
	report/resolve/stack_builder.c report/resolve/stack_builder.h \
	report/resolve/threads.c report/resolve/threads.h \
	report/resolve/heap/allocators.c report/resolve/heap/allocators.h \
	report/resolve/heap/blocks.c report/resolve/heap/blocks.h \
	report/resolve/rules/callers.c report/resolve/rules/callers.h \
	report/resolve/rules/debug_frame.c report/resolve/rules/debug_frame.h \
	report/resolve/rules/inferred_rules.c report/resolve/rules/inferred_rules.h \
	report/resolve/rules/module_code.h \
	report/resolve/rules/module_rules.c report/resolve/rules/module_rules.h \
	report/resolve/rules/repairs.c report/resolve/rules/repairs.h \
	report/resolve/script/python_scopes.c report/resolve/script/python_scopes.h \
	report/resolve/script/roles.c report/resolve/script/roles.h \
	report/resolve/script/script_locations.c report/resolve/script/script_locations.h \
	report/resolve/waits/things.c report/resolve/waits/things.h \
	report/text/annotate.c report/text/annotate.h \
	report/text/diff_report.c report/text/diff_report.h \
	report/text/dump_report.c report/text/dump_report.h \
	report/text/empty_selection.c report/text/empty_selection.h \
	report/text/event_columns.c report/text/event_columns.h \
	report/text/folded.c report/text/folded.h \
	report/text/heap_lines.c report/text/heap_lines.h \
	report/text/info.c report/text/info.h \
	report/text/json_report.c report/text/json_report.h \
	report/text/own_lines.c report/text/own_lines.h \
	report/text/owner_report.c report/text/owner_report.h \
	report/text/quality_text.c report/text/quality_text.h \
	report/text/text_report.c report/text/text_report.h \
	report/text/value_text.c report/text/value_text.h \
	report/text/answer_lines.c report/text/answer_lines.h \
	report/text/quality/comparability.c report/text/quality/comparability.h \
	report/text/quality/findings.c report/text/quality/findings.h \
	report/text/quality/jit_advice.c report/text/quality/jit_advice.h \
	report/text/quality/lines.h \
	report/text/quality/module_findings.c \
	report/text/quality/shares.c report/text/quality/shares.h \
	report/text/quality/stack_findings.c \
	report/text/quality/stack_traits.c report/text/quality/stack_traits.h \
	report/text/quality/time_findings.c \
	report/tui/app.c report/tui/app.h \
	report/tui/views/calls_view.c \
	report/tui/chrome.c \
	report/tui/columns.c report/tui/columns.h \
	report/tui/views/flame_view.c \
	report/tui/views/functions_view.c \
	report/tui/grid.c report/tui/grid.h \
	report/tui/header.c report/tui/header.h \
	report/tui/views/help_view.c \
	report/tui/keys.c report/tui/keys.h \
	report/tui/views/listing_view.c \
	report/tui/terminal.c report/tui/terminal.h \
	report/tui/terminal_descriptions.c report/tui/terminal_descriptions.h \
	report/tui/views/threads_view.c \
	report/tui/views/tree_view.c \
	report/tui/view.c report/tui/view.h \
	report/tui/workspace.c report/tui/workspace.h

# It is loaded into other programs, so it takes none of the sanitizers.
if CAN_RECORD
heapdir = $(pkglibdir)
heap_PROGRAMS = libsprof-heap.so
endif
libsprof_heap_so_SOURCES = heap/aarch64.h heap/blocks.c heap/blocks.h heap/channel.c heap/channel.h \
	heap/cxx_hooks.c heap/hooks.h heap/malloc_hooks.c heap/protocol.h heap/python_hooks.c \
	heap/sampling.c heap/sampling.h heap/system.h heap/x86_64.h
libsprof_heap_so_CPPFLAGS = -D_GNU_SOURCE -U_FORTIFY_SOURCE
libsprof_heap_so_CFLAGS = $(WARNINGS) $(WERROR) -fPIC -fvisibility=hidden -fno-builtin -fno-plt \
	-fasynchronous-unwind-tables
libsprof_heap_so_LDFLAGS = -shared -Wl,--as-needed,-z,now,--build-id
libsprof_heap_so_LDADD =

# libsprof, for programs that label their work or profile themselves.
clientexecdir = $(libdir)
clientexec_PROGRAMS = libsprof.so.0
libsprof_so_0_SOURCES = client/keys.c client/keys.h client/labels.c client/otel_layout.h \
	client/protocol.h client/recorder.c client/regions.c client/regions.h
libsprof_so_0_CPPFLAGS = -D_GNU_SOURCE -DCOMMAND_NAME="\"$$(echo sprof | sed '$(transform)')\""
libsprof_so_0_CFLAGS = $(WARNINGS) $(WERROR) -pthread -fPIC -fvisibility=hidden -fno-plt
libsprof_so_0_LDFLAGS = -shared -Wl,-soname,libsprof.so.0,--as-needed,-z,now,-z,nodelete,--build-id
libsprof_so_0_LDADD =
include_HEADERS = client/sprof.h
dist_man3_MANS = client/libsprof.3
dist_pkgdata_DATA = client/sprof.py client/sprof.rb
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = sprof.pc

sprof.pc: Makefile
	$(AM_V_GEN)printf '%s\n' 'Name: sprof' 'Description: Lets a program label its work and profile itself' \
		'Version: $(VERSION)' 'Cflags: -I$(includedir)' 'Libs: -L$(libdir) -lsprof' >$@

libsprof.so: libsprof.so.0
	$(AM_V_GEN)ln -sf libsprof.so.0 $@
all-local: libsprof.so
install-exec-hook:
	ln -sf libsprof.so.0 '$(DESTDIR)$(libdir)/libsprof.so'
uninstall-hook:
	rm -f '$(DESTDIR)$(libdir)/libsprof.so'

ASSETS = report/flame/page.css report/flame/page.html report/flame/page.js report/flame/svg.css \
	report/flame/svg.js
BUILT_SOURCES = report/flame/page.css.inc report/flame/page.html.inc report/flame/page.js.inc \
	report/flame/svg.css.inc report/flame/svg.js.inc

# Each asset becomes the initialiser of a string.
$(BUILT_SOURCES): $(ASSETS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		{ od -An -v -td1 $(srcdir)/$(@:.inc=) | sed 's/[0-9][0-9]*/&,/g'; echo 0; } >$@
report/flame/assets.$(OBJEXT): $(BUILT_SOURCES)

# A standalone sprof carries the heap's library, and descriptions of the common terminals.
TERMINALS = xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100
if STANDALONE
sprof_LDFLAGS = -static
record/target/ports/heap_library.$(OBJEXT): record/target/ports/heap_library.inc
report/tui/terminal_descriptions.$(OBJEXT): report/tui/terminals.inc
endif
record/target/ports/heap_library.inc: libsprof-heap.so
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(STRIP) --strip-debug -o $@.so libsprof-heap.so && \
		od -An -v -tu1 $@.so | sed 's/[0-9][0-9]*/&,/g' >$@ && rm $@.so
report/tui/terminals.inc:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for name in $(TERMINALS); do \
		text=$$(infocmp -0 -q -x -Q2 $$name) && echo "{\"$$name\", \"$$text\"}," || exit; \
	done >$@.new && mv $@.new $@

check_PROGRAMS = symbolize disassemble
symbolize_SOURCES = tests/tools/symbolize.c
disassemble_SOURCES = tests/tools/disassemble.c

if HAVE_CMOCKA
check_PROGRAMS += unit-tests
endif
unit_tests_LDADD = $(LDADD) $(CMOCKA_LIBS)
unit_tests_SOURCES = \
	tests/unit/aarch64_test.c \
	tests/unit/base_test.c \
	tests/unit/cfi_test.c \
	tests/unit/counters_test.c \
	tests/unit/events_test.c \
	tests/unit/forgetting_test.c \
	tests/unit/go_stacks_test.c \
	tests/unit/holding_test.c \
	tests/unit/levels_test.c \
	tests/unit/main.c \
	tests/unit/pace_test.c \
	tests/unit/processes_test.c \
	tests/unit/quality_test.c \
	tests/unit/recording_test.c \
	tests/unit/ruby_context_test.c \
	tests/unit/runtimes_test.c \
	tests/unit/script_test.c \
	tests/unit/services_test.c \
	tests/unit/sources_test.c \
	tests/unit/stop_weight_test.c \
	tests/unit/symbol_test.c \
	tests/unit/threads_test.c \
	tests/unit/unit.h \
	tests/unit/views_test.c \
	tests/unit/wait_bounds_test.c \
	tests/unit/wait_ledger_test.c \
	tests/unit/walk_test.c

EXTRA_PROGRAMS = bench-unwind bench-views fuzzer snapshot
fuzzer_SOURCES = tests/fuzz/binaries.c tests/fuzz/fuzz.h tests/fuzz/heap_channel.c \
	tests/fuzz/interpreters.c tests/fuzz/jit.c \
	tests/fuzz/main.c tests/fuzz/profiles.c tests/fuzz/snapshot.h tests/fuzz/snapshots.c \
	tests/fuzz/texts.c
snapshot_SOURCES = tests/tools/snapshot.c
snapshot_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=remote_refresh -Wl,--wrap=remote_append_large
fuzzer_LDFLAGS = -fsanitize=fuzzer
bench_unwind_SOURCES = tests/bench/unwind.c
bench_views_SOURCES = tests/bench/views.c
CLEANFILES = $(EXTRA_PROGRAMS) $(BUILT_SOURCES) $(DESCRIPTIONS) libsprof.so sprof.pc \
	record/target/ports/heap_library.inc report/tui/terminals.inc

dist_doc_DATA = docs/architecture.md docs/contributing.md docs/figures.md docs/file-format.md docs/flame.svg \
	docs/formats.md docs/from-perf.md docs/guide.md docs/limits.md docs/live.md docs/permissions.md \
	docs/recording.md docs/reporting.md docs/runtimes.md docs/scopes.md \
	docs/events.md docs/heap.md docs/installing.md docs/labels.md docs/scripts.md docs/sprof-agent.service docs/tasks.md docs/ui.md docs/waits.md

if CROSS
DESCRIBER = native/sprof
CLEANFILES += $(NATIVE_OBJECTS) native/config.h native/sprof
else
DESCRIBER = sprof$(EXEEXT)
endif

PAGES = share/sprof.1 share/sprof-agent.1 share/sprof-annotate.1 share/sprof-compare.1 share/sprof-convert.1 \
	share/sprof-diff.1 share/sprof-dump.1 share/sprof-info.1 share/sprof-list.1 share/sprof-record.1 share/sprof-report.1 \
	share/sprof-serve.1 share/sprof-top.1
bashdir = $(datadir)/bash-completion/completions
zshdir = $(datadir)/zsh/site-functions
fishdir = $(datadir)/fish/vendor_completions.d
if CAN_DESCRIBE
man1_MANS = $(PAGES)
bash_DATA = share/sprof
zsh_DATA = share/_sprof
fish_DATA = share/sprof.fish
endif
DESCRIPTIONS = $(PAGES) share/sprof share/_sprof share/sprof.fish

$(DESCRIPTIONS): $(DESCRIBER)
	$(AM_V_at)$(MKDIR_P) $(@D) && ./$(DESCRIBER) --describe $(@F) >$@.new && mv $@.new $@

# The sprof that a cross build runs has no optional libraries. Each of its objects follows the
# ordinary one, whose headers are tracked.
NATIVE_OBJECTS = $(sprof_OBJECTS:.o=.native) $(libsprof_a_OBJECTS:.o=.native)
SUFFIXES = .native
.o.native:
	$(AM_V_GEN)$(CC_FOR_BUILD) -std=gnu11 -Inative -I. -I$(srcdir) $(DEFINES) \
		$(REQUIRED_CFLAGS_FOR_BUILD) -c $(srcdir)/$*.c -o $@
$(NATIVE_OBJECTS): native/config.h
native/config.h: config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && { cat config.h; printf '#undef %s\n' $(OPTIONAL_MACROS); } >$@
native/sprof: $(NATIVE_OBJECTS)
	$(AM_V_GEN)$(CC_FOR_BUILD) -pthread $(NATIVE_OBJECTS) $(LIBS_FOR_BUILD) -o $@

EXTRA_DIST = $(ASSETS) README.md bootstrap debian record/runtime/layouts

# In EXTRA_DIST, this folder would be merged with the build's folder of the same name.
dist-hook:
	cd $(srcdir) && find tests -type f ! -name '*.o' ! -name '*.pyc' ! -path '*/.*' | \
		tar -cf - -T - | tar -xf - -C $(abs_builddir)/$(distdir)

# PYTEST_FLAGS='-k pprof' chooses tests, and '-n 0' runs them one at a time.
check-local: $(check_PROGRAMS)
if HAVE_CMOCKA
	./unit-tests
else
	@echo 'skipping the unit tests: cmocka was not found'
endif
	workers=$$($(PYTHON) -c 'import xdist' 2>/dev/null && echo '-n auto'); \
	SPROF=$(abs_builddir)/sprof $(PYTHON) -B -m pytest -p no:cacheprovider -q -ra $$workers \
		$(srcdir)/tests --ignore $(srcdir)/tests/viewers $(PYTEST_FLAGS)

# BENCH='size report' chooses benchmarks.
bench: sprof libsprof.so libsprof-heap.so bench-unwind bench-views
	SPROF=$(abs_builddir)/sprof $(PYTHON) -B $(srcdir)/tests/bench/bench.py $(BENCH)

# FUZZ='--seconds 10 pprof' chooses the time and the targets.
fuzz: sprof libsprof-heap.so
	$(MKDIR_P) fuzzing && cd fuzzing && { test -f Makefile || $(abs_srcdir)/configure --quiet \
		--enable-werror --enable-sanitizers=fuzzer CC=clang CFLAGS='-O1 -g'; }
	$(MAKE) -C fuzzing fuzzer snapshot
	SPROF=$(abs_builddir)/sprof $(PYTHON) -B $(srcdir)/tests/fuzz/run.py fuzzing $(FUZZ)

distclean-local:
	rm -rf fuzzing

.PHONY: bench fuzz
