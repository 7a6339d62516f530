from threadfleet.main import main

main(prog_name="threadfleet")
