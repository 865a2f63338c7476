use rule job as baseline with:
    output:
        plan.file("baseline/{key}.h5"),
