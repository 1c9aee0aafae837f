let state = ref 1

let[@inline never] spin' _ =
  let stop = Sys.time () +. 0.15 in
  while Sys.time () < stop do
    for i = 1 to 200_000 do state := !state * !state + i done
  done

module Front = struct let[@inline never] drain () = spin' 0; incr state end
module Back = struct let[@inline never] drain () = List.iter spin' [ 1; 2 ]; decr state end

let () = Front.drain (); Back.drain (); incr state
