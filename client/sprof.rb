# frozen_string_literal: true

require "fiddle"

# Labels a Ruby program's work for sprof, and profiles a part of it. It needs libsprof.
module Sprof
  LIBRARY = Fiddle.dlopen("libsprof.so.0")
  TEXT = Fiddle::TYPE_VOIDP
  FUNCTIONS = {
    label: [[TEXT, TEXT], Fiddle::TYPE_VOID], pause: [[], Fiddle::TYPE_VOID],
    resume: [[], Fiddle::TYPE_VOID], start: [[TEXT, TEXT], Fiddle::TYPE_INT],
    stop: [[], Fiddle::TYPE_INT], message: [[], TEXT]
  }.to_h do |name, types|
    waits = %i[start stop].include?(name)
    [name, Fiddle::Function.new(LIBRARY["sprof_#{name}"], *types, need_gvl: !waits)]
  end
  private_constant :LIBRARY, :TEXT, :FUNCTIONS

  class << self
    # Labels what this thread does in the block. nil removes a label.
    def label(**labels)
      outer = Thread.current.thread_variable_get(:sprof_labels) || {}
      begin
        publish(outer.merge(labels), labels.keys)
        yield
      ensure
        publish(outer, labels.keys)
      end
    end

    # Leaves what follows out of the recording, until resume.
    def pause = FUNCTIONS[:pause].call
    def resume = FUNCTIONS[:resume].call

    # Records this process, with the options of `sprof record`; or "agent" and its options.
    def start(path = "sprof.data", *options)
      words = options.map { |option| "#{option}\0" }
      check FUNCTIONS[:start].call(path && "#{path}\0", [*words, nil].pack("p*"))
    end

    # Returns once the file is complete.
    def stop = check(FUNCTIONS[:stop].call)

    # Records the block. A name such as out.html or out.svg chooses that format.
    def profile(path = "sprof.data", *options)
      start(path, *options)
      owner = Process.pid
      begin
        yield
      ensure
        stop if Process.pid == owner
      end
    end

    private

    def publish(labels, keys)
      Thread.current.thread_variable_set(:sprof_labels, labels)
      keys.each do |key|
        FUNCTIONS[:label].call("#{key}\0", labels[key].nil? ? nil : "#{labels[key]}\0")
      end
    end

    def check(result)
      raise SystemCallError.new(FUNCTIONS[:message].call.to_s, -result) unless result.zero?
    end
  end
end
