# Adds the Ruby that runs this to ruby.inc, or renews its row: `ruby measure_ruby.rb`.
#
# No header describes the virtual machine, so the script makes objects with known contents and
# searches its own memory for them. record/runtime/ruby/ruby_layout.h explains the fields.
require "objspace"

MEMORY = File.open("/proc/self/mem", "rb")
GC.disable

def bytes(address, size)
  MEMORY.pread(size, address).ljust(size, "\0")
rescue SystemCallError, EOFError, RangeError
  "\0" * size
end

def word(address) = bytes(address, 8).unpack1("Q")
def int(address) = bytes(address, 4).unpack1("L")
def address_of(object) = ObjectSpace.dump(object)[/"address":"0x(\h+)"/, 1].hex

def search(what, range, step = 8, &test)
  range.step(step).find(&test) or abort "cannot find #{what}: this version needs changes to sprof"
end

class Sample
  class << self; end

  def known_method
    yield
    41.to_s

    42.to_s
  end
end

row = {}

short = "known".dup
row[:STRING_EMBEDDED] = search("a string's bytes", 16..48) { |at| bytes(address_of(short) + at, 5) == short }
row[:STRING_HAS_LENGTH] = word(address_of(short) + 16) == short.bytesize ? 1 : 0

text_at = lambda do |string|
  embedded = word(string) & 1 << 13 == 0
  bytes(embedded ? string + row[:STRING_EMBEDDED] : word(string + 24), 64)[/\A[^\0]*/n]
end

# An InstructionSequence wraps the machine's own object, directly or through one more pointer.
method = Sample.instance_method(:known_method)
wrapper = RubyVM::InstructionSequence.of(method)
wrapped = (16..48).step(8).map { |at| word(address_of(wrapper) + at) }
label = address_of(wrapper.label)
iseq = (wrapped + wrapped.map { |pointer| word(pointer) }).find do |candidate|
  (0..160).step(8).any? { |at| word(word(candidate + 16) + at) == label }
end or abort "cannot find an instruction sequence"
body = word(iseq + 16)
row[:BODY_BASE_LABEL] = search("the label", 0..160) { |at| word(body + at) == label }
first_line = method.source_location[1]
after_labels = row[:BODY_BASE_LABEL] + 16
row[:FIRST_LINE_IS_TAGGED] = int(body + after_labels) == first_line ? 0 : 1
search("the first line", after_labels..after_labels) do |at|
  int(body + at) >> row[:FIRST_LINE_IS_TAGGED] == first_line
end
row[:BODY_ROWS] = search("the line table", after_labels + 8..200) do |at|
  int(word(body + at)) == first_line + 1
end
lines = [1, 2, 4, 5].map { |offset| first_line + offset }
row[:ROW_SIZE] = search("the size of a row", 8..24, 4) do |size|
  count = int(body + row[:BODY_ROWS] + 16)
  (0...[count, 32].min).map { |i| int(word(body + row[:BODY_ROWS]) + i * size) }.uniq == lines
end

# The thread's object leads to its execution context, which points back at the thread.
thread = Thread.current
thread.name = "known thread"
candidates = (16..48).step(8).map { |at| word(address_of(thread) + at) }
thread_data, ec = candidates.product((0..80).step(8).to_a)
                            .map { |data, at| [data, word(data + at)] }
                            .find { |data, context| data > 4096 && word(context + 48) == data }
abort "cannot find the execution context" unless ec
row[:THREAD_NAME] = search("a thread's name", 0..1024) do |at|
  word(thread_data + at) == address_of(thread.name)
end
row[:THREAD_NAME] -= 8 if RUBY_PLATFORM.match?(/aarch64-linux(?!-musl)/) # its mutex has 48 bytes

def depth_below(levels, ec) = levels.zero? ? word(ec + 16) : depth_below(levels - 1, ec)
row[:FRAME_SIZE] = depth_below(0, ec) - depth_below(1, ec)

# Before 3.3, a class keeps its name and a singleton class its object as instance variables.
if RUBY_VERSION.split(".").map(&:to_i).then { |version| (version <=> [3, 3]) >= 0 }
  row[:CLASS_PATH] = search("a class's name", 16..320) do |at|
    word(address_of(Sample) + at) == address_of(Sample.name)
  end
  row[:CLASS_ATTACHED] = search("a singleton's object", 32..320) do |at|
    word(address_of(Sample.singleton_class) + at) == address_of(Sample)
  end
else
  holds_name = ->(values) { (0..80).step(8).any? { |at| text_at.(word(values + at)) == "Sample" } }
  row[:CLASS_VARIABLES] = search("a class's variables", 0..160) do |at|
    next holds_name.(word(address_of(Sample) + at)) if RUBY_VERSION >= "3.2"

    holds_name.(word(word(word(address_of(Sample) + 24) + at) + 48))
  end
end
singletons = [Sample.singleton_class, Object.new.singleton_class].map { |one| word(address_of(one)) }
others = [Sample, String, Object, Class.new].map { |one| word(address_of(one)) }
row[:SINGLETON_BIT] = search("the singleton flag", 12..16, 1) do |bit|
  singletons.all? { |flags| flags[bit] == 1 } && others.none? { |flags| flags[bit] == 1 }
end

table = ARGV[0] || File.join(__dir__, "ruby.inc")
fields = row.map { |name, value| "    [RB_#{name}] = #{value},\n" }.join
text = (File.exist?(table) ? File.read(table) : "") +
       "{#{RUBY_VERSION.split(".").first(2).join(", ")}, {\n#{fields}}},\n"
rows = text.scan(/^(\{(\d+), (\d+), \{\n.*?^\}\},\n)/m).to_h { |all, *key| [key.map(&:to_i), all] }
File.write(table, "/* Made by measure_ruby.rb. */\n" + rows.sort.map(&:last).join)
