AM_CPPFLAGS = -D_GNU_SOURCE -DDOCDIR='"$(docdir)"' \
	$(REQUIRED_CFLAGS) $(LZMA_CFLAGS) $(ZSTD_CFLAGS) $(DEBUGINFOD_CFLAGS) \
	$(LIBDEFLATE_CFLAGS) $(CAPSTONE_CFLAGS) $(CURL_CFLAGS) $(MICROHTTPD_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wwrite-strings $(EXTRA_CFLAGS)
ARFLAGS = cr
LDADD = libsprof.a $(REQUIRED_LIBS) $(LIBDEFLATE_LIBS) $(LZMA_LIBS) $(ZSTD_LIBS)

bin_PROGRAMS = sprof
noinst_LIBRARIES = libsprof.a

sprof_SOURCES = \
	cli/browse.c cli/browse.h \
	cli/cmd_agent.c \
	cli/cmd_annotate.c \
	cli/cmd_convert.c \
	cli/cmd_diff.c \
	cli/cmd_info.c \
	cli/cmd_record.c \
	cli/cmd_report.c \
	cli/cmd_serve.c \
	cli/cmd_top.c \
	cli/commands.h \
	cli/destination.c cli/destination.h \
	cli/export.c cli/export.h \
	cli/main.c \
	cli/messages.c cli/messages.h \
	cli/options.c cli/options.h \
	cli/progress.c cli/progress.h \
	cli/reading.c cli/reading.h \
	cli/sampling.c cli/sampling.h \
	cli/table_options.c cli/table_options.h \
	cli/values.c cli/values.h \
	cli/describe/completion.c \
	cli/describe/describe.h \
	cli/describe/manual.c \
	cli/live/history.c cli/live/history.h \
	cli/live/live_options.c cli/live/live_options.h \
	cli/live/pipeline.c cli/live/pipeline.h \
	cli/live/routes.c cli/live/routes.h

libsprof_a_SOURCES = \
	format/arch.c format/arch.h \
	format/build_id.c format/build_id.h \
	format/container.c format/container.h \
	format/eh_frame.c format/eh_frame.h \
	format/event.h \
	format/event_codec.c format/event_codec.h \
	format/event_copy.c format/event_copy.h \
	format/firefox.c format/firefox.h \
	format/folded_read.c format/folded_read.h \
	format/frame_category.c format/frame_category.h \
	format/frame_name.c format/frame_name.h \
	format/jit_files.c format/jit_files.h \
	format/packed.h \
	format/packed_read.c \
	format/packed_records.h \
	format/packed_write.c \
	format/perf_record.c format/perf_record.h \
	format/pprof.h \
	format/pprof_fields.h \
	format/pprof_read.c \
	format/pprof_write.c \
	format/profile.c format/profile.h \
	format/quality.h \
	format/reader.c format/reader.h \
	format/script.c format/script.h \
	format/script_delta.c format/script_delta.h \
	format/speedscope.c format/speedscope.h \
	format/stack_delta.c format/stack_delta.h \
	format/stack_image.c format/stack_image.h \
	format/syscalls_x86_64.h \
	format/timeline.c format/timeline.h \
	format/writer.c format/writer.h \
	format/x86_64_decode.c format/x86_64_decode.h \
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
	format/base/pool.c format/base/pool.h \
	format/base/protobuf.h \
	format/base/shared_path.c format/base/shared_path.h \
	format/base/spelling.c format/base/spelling.h \
	format/base/strtab.c format/base/strtab.h \
	format/base/text.c format/base/text.h \
	format/base/vec.c format/base/vec.h \
	format/perf_data/header.c format/perf_data/header.h \
	format/perf_data/records.c format/perf_data/records.h \
	symbol/address_spaces.c symbol/address_spaces.h \
	symbol/cache_directory.c symbol/cache_directory.h \
	symbol/debug_units.c symbol/debug_units.h \
	symbol/demangle.c symbol/demangle.h \
	symbol/die_names.c symbol/die_names.h \
	symbol/disasm.c symbol/disasm.h \
	symbol/download.c symbol/download.h \
	symbol/dwarf_file.c symbol/dwarf_file.h \
	symbol/elf_file.c symbol/elf_file.h \
	symbol/elf_symbols.c symbol/elf_symbols.h \
	symbol/file_trail.c symbol/file_trail.h \
	symbol/go_table.c symbol/go_table.h \
	symbol/inlines.c symbol/inlines.h \
	symbol/interpreter.c symbol/interpreter.h \
	symbol/kallsyms.c symbol/kallsyms.h \
	symbol/locate.c symbol/locate.h \
	symbol/maps.c symbol/maps.h \
	symbol/module.c symbol/module.h \
	symbol/plt.c symbol/plt.h \
	symbol/python_methods.c symbol/python_methods.h \
	symbol/search.h \
	symbol/store.c symbol/store.h \
	symbol/symbolizer.c symbol/symbolizer.h \
	symbol/symtab.c symbol/symtab.h \
	symbol/unwind_ranges.c symbol/unwind_ranges.h \
	unwind/cfi.c unwind/cfi.h \
	unwind/cpu.h \
	unwind/expr.c unwind/expr.h \
	unwind/frame_state.h \
	unwind/rule.c unwind/rule.h \
	unwind/simple_cfi.c unwind/simple_cfi.h \
	unwind/walk.c unwind/walk.h \
	unwind/x86_64.c \
	unwind/x86_64_flow.c unwind/x86_64_flow.h \
	record/account.c record/account.h \
	record/binaries.c record/binaries.h \
	record/command.c record/command.h \
	record/control.c record/control.h \
	record/denial.c record/denial.h \
	record/event_queue.c record/event_queue.h \
	record/keeper.c record/keeper.h \
	record/kernel_names.c record/kernel_names.h \
	record/memory.c record/memory.h \
	record/procfs.c record/procfs.h \
	record/recorder.c record/recorder.h \
	record/sampler.h \
	record/scheduling.c record/scheduling.h \
	record/session.c record/session.h \
	record/signals.c record/signals.h \
	record/snapshot.c record/snapshot.h \
	record/stack_bounds.c record/stack_bounds.h \
	record/stack_mirror.c record/stack_mirror.h \
	record/stack_reader.c record/stack_reader.h \
	record/target.c record/target.h \
	record/tracker.c record/tracker.h \
	record/witness.c record/witness.h \
	record/interp/interpreters.c record/interp/interpreters.h \
	record/interp/python.c record/interp/python.h \
	record/interp/python_layout.c record/interp/python_layout.h \
	record/interp/python_lines.c record/interp/python_lines.h \
	record/interp/python_objects.c record/interp/python_objects.h \
	record/interp/python_threads.c record/interp/python_threads.h \
	record/interp/remote.c record/interp/remote.h \
	record/interp/ruby.c record/interp/ruby.h \
	record/interp/ruby_code.c record/interp/ruby_code.h \
	record/interp/ruby_context.c record/interp/ruby_context.h \
	record/interp/ruby_layout.c record/interp/ruby_layout.h \
	record/interp/ruby_objects.c record/interp/ruby_objects.h \
	record/interp/script_walk.c record/interp/script_walk.h \
	record/jit/jit_watch.c record/jit/jit_watch.h \
	record/jit/launch_flags.c record/jit/launch_flags.h \
	record/perf/alerts.c record/perf/alerts.h \
	record/perf/attributes.c record/perf/attributes.h \
	record/perf/counters.c record/perf/counters.h \
	record/perf/cpu_reader.c record/perf/cpu_reader.h \
	record/perf/cpus.c record/perf/cpus.h \
	record/perf/perf_sampler.c record/perf/perf_sampler.h \
	record/perf/ring.c record/perf/ring.h \
	record/perf/wall.c record/perf/wall.h \
	record/poll/poller.c record/poll/poller.h \
	record/poll/probe.c record/poll/probe.h \
	record/poll/sample_source.c record/poll/sample_source.h \
	record/poll/waits.c record/poll/waits.h \
	record/poll/watched.h \
	record/ptrace/discovery.c record/ptrace/discovery.h \
	record/ptrace/family.c record/ptrace/family.h \
	record/ptrace/holds.c record/ptrace/holds.h \
	record/ptrace/map_watch.c record/ptrace/map_watch.h \
	record/ptrace/ptrace_sampler.c record/ptrace/ptrace_sampler.h \
	report/advice.c report/advice.h \
	report/annotate.c report/annotate.h \
	report/calltree.c report/calltree.h \
	report/costs.c report/costs.h \
	report/diff.c report/diff.h \
	report/diff_report.c report/diff_report.h \
	report/folded.c report/folded.h \
	report/inferred_rules.c report/inferred_rules.h \
	report/info.c report/info.h \
	report/jit_table.c report/jit_table.h \
	report/json_report.c report/json_report.h \
	report/jump_arrows.c report/jump_arrows.h \
	report/list_assembly.c \
	report/list_source.c \
	report/listing.c report/listing.h \
	report/load.c report/load.h \
	report/lookup.c report/lookup.h \
	report/merge.c report/merge.h \
	report/module_rules.c report/module_rules.h \
	report/moment.c report/moment.h \
	report/naming.c report/naming.h \
	report/pattern.c report/pattern.h \
	report/profile_cache.c report/profile_cache.h \
	report/quality_text.c report/quality_text.h \
	report/resolver.c report/resolver.h \
	report/selection.c report/selection.h \
	report/short_name.c report/short_name.h \
	report/sites.c report/sites.h \
	report/source_file.c report/source_file.h \
	report/spots.c report/spots.h \
	report/stack_builder.c report/stack_builder.h \
	report/stack_copier.c report/stack_copier.h \
	report/text_report.c report/text_report.h \
	report/threads.c report/threads.h \
	report/value_text.c report/value_text.h \
	report/wait_sites.c report/wait_sites.h \
	report/window_folder.c report/window_folder.h \
	report/flame/assets.c report/flame/assets.h \
	report/flame/html.c report/flame/html.h \
	report/flame/layout.c report/flame/layout.h \
	report/flame/svg.c report/flame/svg.h \
	report/import/perf_host.c report/import/perf_host.h \
	report/import/perf_import.c report/import/perf_import.h \
	report/net/http_client.c report/net/http_client.h \
	report/net/http_server.c report/net/http_server.h \
	report/net/pusher.c report/net/pusher.h \
	report/net/pyroscope.c report/net/pyroscope.h \
	report/script/frame_choice.c report/script/frame_choice.h \
	report/script/interleave.c report/script/interleave.h \
	report/script/python_scopes.c report/script/python_scopes.h \
	report/script/roles.c report/script/roles.h \
	report/script/script_sites.c report/script/script_sites.h \
	report/tui/app.c report/tui/app.h \
	report/tui/chrome.c \
	report/tui/columns.c report/tui/columns.h \
	report/tui/flame_view.c \
	report/tui/function_view.c \
	report/tui/functions_view.c \
	report/tui/grid.c report/tui/grid.h \
	report/tui/help_view.c \
	report/tui/keys.c report/tui/keys.h \
	report/tui/listing_view.c \
	report/tui/terminal.c report/tui/terminal.h \
	report/tui/threads_view.c \
	report/tui/tree_view.c \
	report/tui/view.c report/tui/view.h \
	report/tui/workspace.c report/tui/workspace.h

ASSETS = report/flame/page.css report/flame/page.html report/flame/page.js report/flame/svg.css \
	report/flame/svg.js
BUILT_SOURCES = report/flame/page.css.inc report/flame/page.html.inc report/flame/page.js.inc \
	report/flame/svg.css.inc report/flame/svg.js.inc

# Each asset becomes the initialiser of a string.
$(BUILT_SOURCES): $(ASSETS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
		{ od -An -v -td1 $(srcdir)/$(@:.inc=) | sed 's/[0-9][0-9]*/&,/g'; echo 0; } >$@
report/flame/assets.$(OBJEXT): $(BUILT_SOURCES)

check_PROGRAMS = symbolize
symbolize_SOURCES = tests/tools/symbolize.c

if HAVE_CMOCKA
check_PROGRAMS += unit-tests
endif
unit_tests_LDADD = $(LDADD) $(CMOCKA_LIBS)
unit_tests_SOURCES = \
	tests/unit/base_test.c \
	tests/unit/cfi_test.c \
	tests/unit/main.c \
	tests/unit/recording_test.c \
	tests/unit/script_test.c \
	tests/unit/symbol_test.c \
	tests/unit/threads_test.c \
	tests/unit/unit.h \
	tests/unit/views_test.c \
	tests/unit/walk_test.c

EXTRA_PROGRAMS = bench-unwind bench-views fuzzer
fuzzer_SOURCES = tests/fuzz/binaries.c tests/fuzz/fuzz.h tests/fuzz/interpreters.c tests/fuzz/jit.c \
	tests/fuzz/main.c tests/fuzz/profiles.c tests/fuzz/texts.c
fuzzer_LDFLAGS = -fsanitize=fuzzer
bench_unwind_SOURCES = tests/bench/unwind.c
bench_views_SOURCES = tests/bench/views.c
CLEANFILES = $(EXTRA_PROGRAMS) $(BUILT_SOURCES) $(DESCRIPTIONS)

dist_doc_DATA = docs/architecture.md docs/contributing.md docs/figures.md docs/file-format.md \
	docs/formats.md docs/from-perf.md docs/guide.md docs/limits.md docs/live.md docs/permissions.md \
	docs/recording.md docs/reporting.md docs/scripts.md docs/sprof-agent.service docs/ui.md

man1_MANS = share/sprof.1 share/sprof-agent.1 share/sprof-annotate.1 share/sprof-convert.1 \
	share/sprof-diff.1 share/sprof-info.1 share/sprof-record.1 share/sprof-report.1 \
	share/sprof-serve.1 share/sprof-top.1
bashdir = $(datadir)/bash-completion/completions
bash_DATA = share/sprof
zshdir = $(datadir)/zsh/site-functions
zsh_DATA = share/_sprof
fishdir = $(datadir)/fish/vendor_completions.d
fish_DATA = share/sprof.fish
DESCRIPTIONS = $(man1_MANS) $(bash_DATA) $(zsh_DATA) $(fish_DATA)

$(DESCRIPTIONS): sprof$(EXEEXT)
	$(AM_V_at)$(MKDIR_P) $(@D) && ./sprof --describe $(@F) >$@.new && mv $@.new $@

EXTRA_DIST = $(ASSETS) README.md bootstrap record/interp/layouts

# In EXTRA_DIST, this folder would be merged with the build's folder of the same name.
dist-hook:
	cd $(srcdir) && find tests -type f ! -name '*.o' ! -name '*.pyc' ! -path '*/.*' | \
		tar -cf - -T - | tar -xf - -C $(abs_builddir)/$(distdir)

# PYTEST_FLAGS='-k pprof' chooses tests.
check-local: $(check_PROGRAMS)
if HAVE_CMOCKA
	./unit-tests
else
	@echo 'skipping the unit tests: cmocka was not found'
endif
	SPROF=$(abs_builddir)/sprof $(PYTHON) -B -m pytest -p no:cacheprovider -q -ra \
		$(srcdir)/tests --ignore $(srcdir)/tests/viewers $(PYTEST_FLAGS)

# BENCH='size report' chooses benchmarks.
bench: sprof bench-unwind bench-views
	SPROF=$(abs_builddir)/sprof $(PYTHON) -B $(srcdir)/tests/bench/bench.py $(BENCH)

# FUZZ='--seconds 10 pprof' chooses the time and the targets.
fuzz: sprof
	$(MKDIR_P) fuzzing && cd fuzzing && { test -f Makefile || $(abs_srcdir)/configure --quiet \
		--enable-werror --enable-sanitizers=fuzzer CC=clang CFLAGS='-O1 -g'; }
	$(MAKE) -C fuzzing fuzzer
	SPROF=$(abs_builddir)/sprof $(PYTHON) -B $(srcdir)/tests/fuzz/run.py fuzzing $(FUZZ)

distclean-local:
	rm -rf fuzzing

.PHONY: bench fuzz
