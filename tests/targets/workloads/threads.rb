# Several threads that parse, compress and sort, and so hand the interpreter's lock about.
require "json"
require "zlib"

def work
  data = (0...2000).map { |i| { "id" => i, "name" => "item #{i * 7919 % 10_007}" } }
  while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 1.5
    text = JSON.generate(data)
    text.scan(/\d+/)
    Zlib::Deflate.deflate(text)
    JSON.parse(text).sort_by { |item| item["name"] }
  end
end

Array.new(3) { Thread.new { work } }.each(&:join)
